/* Unwinds and names the stacks of real programs, which are compiled for each test. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include <cmocka.h>

#include "triggers/base/memory.h"
#include "triggers/stacks/stacks.h"

#define NOBODY 65534
#define C_STACK "inner* middle outer main"

/* Writes its registers and stack to standard output, then blocks until its input ends. */
static const char subject[] =
    "#include <signal.h>\n"
    "#include <string.h>\n"
    "#include <time.h>\n"
    "#include <ucontext.h>\n"
    "#include <unistd.h>\n"
    "#define APART __attribute__((noinline))\n"
    "#define INLINE static inline __attribute__((always_inline))\n"
    "static struct { ucontext_t context; char *low; size_t size; char bytes[24576]; } copy;\n"
    "static char *top;\n"
    "static volatile int sink;\n"
    "APART void slowtrap_wrap_capture(void) {\n"
    "    getcontext(&copy.context);\n"
    "    copy.low = (char *)copy.context.uc_mcontext.gregs[15];\n"
    "    copy.size = top - copy.low < 24576 ? top - copy.low : 24576;\n"
    "    memcpy(copy.bytes, copy.low, copy.size);\n"
    "    sink = write(1, &copy, sizeof(copy));\n"
    "    sink = read(0, copy.bytes, 1); }\n"
    "INLINE void slowtrap_impl_probe(void) { slowtrap_wrap_capture(); sink++; }\n"
    "#ifdef __cplusplus\n"
    "namespace shop { struct Guard { ~Guard() { sink++; } };\n"
    "namespace { struct Tool { INLINE void cut() { slowtrap_impl_probe(); } }; }\n"
    "template <class T> struct Mill { APART void run(T) { Guard g; Tool::cut(); } }; }\n"
    "#define slowtrap_impl_probe() shop::Mill<int>().run(sink)\n"
    "#endif\n"
    "INLINE void inner(void) { slowtrap_impl_probe(); sink++; } /* in inner */\n"
    "APART static void middle(int n) { volatile char unused[ROOM]; unused[0] = n;\n"
    "    inner(); sink++; } /* in middle */\n"
    "APART void litter(int n) { if (n) litter(n - 1); sink++; }\n"
    "APART void outer(int n) { litter(20); if (n > 1) outer(n - 1); else middle(n); sink++; }\n"
    "APART void handler(int number) { outer(1); sink++; }\n"
    "APART void crash(volatile int *p) { *p = 1; } /* in crash */\n"
    "int main(int argc, char **argv) { top = (char *)argv; signal(SIGSEGV, handler);\n"
    "    START; return sink; }\n";

struct fixture {
    char folder[32];
    struct symbols *symbols;
    struct address_space space;
    int input;
    struct {
        ucontext_t context;
        uint64_t address;
        size_t size;
        uint8_t bytes[24576];
    } captured;
    struct stack_copy copy;
    struct stack stack;
    json_t *frames;
};

static struct fixture test;

static void shell(const char *command)
{
    assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c): the commands are constants */
}

static void compile(const char *compiler)
{
    char *command = must_format("%s -w -include settings.h src/subject.c -o subject", compiler);
    shell(command);
    free(command);
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static void end_subject(void)
{
    if (test.space.pid == 0)
        return;
    kill(test.space.pid, SIGKILL);
    waitpid(test.space.pid, NULL, 0);
    close(test.input);
    test.space.pid = 0;
}

static void forget(void)
{
    symbols_destroy(test.symbols);
    test.symbols = symbols_create();
}

/* Only what the host saves: pc, stack pointer and callee-saved registers. */
static void take_capture(void)
{
    static const int saved[][2] = {{3, REG_RBX},  {6, REG_RBP},  {7, REG_RSP}, {12, REG_R12},
                                   {13, REG_R13}, {14, REG_R14}, {15, REG_R15}};
    const greg_t *values = test.captured.context.uc_mcontext.gregs;
    test.copy = (struct stack_copy){{.pc = (uint64_t)values[REG_RIP]},
                                    test.captured.address,
                                    test.captured.bytes,
                                    test.captured.size};
    for (size_t i = 0; i < COUNT_OF(saved); i++) {
        test.copy.registers.dwarf[saved[i][0]] = (uint64_t)values[saved[i][1]];
        test.copy.registers.known |= UINT64_C(1) << saved[i][0];
    }
}

static void start_subject(void)
{
    int input[2];
    int output[2];
    end_subject();
    assert_int_equal(pipe2(input, O_CLOEXEC), 0);
    assert_int_equal(pipe2(output, O_CLOEXEC), 0);
    test.space.pid = fork();
    if (test.space.pid == 0) {
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        execl("./subject", "subject", NULL);
        _exit(1);
    }
    close(input[0]);
    close(output[1]);
    test.input = input[1];
    FILE *from = fdopen(output[0], "r");
    assert_int_equal(fread(&test.captured, sizeof(test.captured), 1, from), 1);
    assert_int_equal(fclose(from), 0);
    take_capture();
    module_list_free(&test.space.modules);
    assert_int_equal(module_list_add_process(&test.space.modules, test.space.pid), 0);
}

static const char *text_of(const json_t *frame, const char *key)
{
    const char *text = json_string_value(json_object_get(frame, key));
    return text ? text : "?";
}

/* The functions of the subject's module, up to main; a star marks an inlined one. */
static const char *names(void)
{
    static char text[8192];
    json_decref(test.frames);
    test.frames = stack_json(test.symbols, &test.space, &test.stack);
    size_t length = 0;
    text[0] = '\0';
    for (size_t i = 0; i < json_array_size(test.frames) && !strstr(text, "main"); i++) {
        const json_t *frame = json_array_get(test.frames, i);
        if (strstr(text_of(frame, "module"), "/subject"))
            length += (size_t)sprintf(text + length, "%s%s%s", length ? " " : "",
                                      text_of(frame, "function"),
                                      json_object_get(frame, "inlined") ? "*" : "");
    }
    return text;
}

static const char *captured_names(void)
{
    stack_unwind(test.symbols, &test.space, &test.copy, &test.stack);
    return names();
}

/* Waits until the subject has gone from its write into its read. */
static const char *blocked_names(void)
{
    const time_t deadline = time(NULL) + 20;
    int result;
    while ((result = stack_of_blocked_thread(test.symbols, &test.space, test.space.pid,
                                             &test.stack)) == -EAGAIN &&
           time(NULL) < deadline)
        usleep(1000);
    assert_int_equal(result, 0);
    return names();
}

/* The function's frame names the source file, and the line that ends in "in FUNCTION". */
static void assert_place(const char *function)
{
    char *mark = must_format("/* in %s */", function);
    char *path = must_format("%s/src/subject.c", test.folder);
    int line = 1;
    for (const char *at = strstr(subject, mark); at > subject; at--)
        line += *at == '\n';
    const json_t *frame;
    for (size_t i = 0; (frame = json_array_get(test.frames, i)); i++) {
        if (strcmp(text_of(frame, "function"), function) == 0)
            break;
    }
    assert_string_equal(text_of(frame, "file"), path);
    assert_int_equal(json_integer_value(json_object_get(frame, "line")), line);
    assert_null(json_object_get(frame, "offset"));
    free(mark);
    free(path);
}

static void assert_unnamed(void)
{
    assert_int_equal(captured_names()[0], '?');
    const json_t *frame = json_array_get(test.frames, 0);
    assert_int_equal(strtoull(text_of(frame, "offset"), NULL, 16),
                     test.copy.registers.pc - test.space.modules.modules[0].bias);
    assert_int_equal(strlen(text_of(frame, "build_id")), 40);
    assert_int_equal(json_object_size(frame), 3);
}

static int set_up(void **state)
{
    (void)state;
    test = (struct fixture){.folder = "/tmp/slowtrap-stacks-XXXXXX", .symbols = symbols_create()};
    test.space.owner = getuid();
    if (!mkdtemp(test.folder) || chdir(test.folder) != 0 || mkdir("src", 0755) != 0)
        return -1;
    write_file("src/subject.c", subject);
    write_file("settings.h", "#ifndef START\n#define START outer(1)\n#endif\n"
                             "#ifndef ROOM\n#define ROOM 300\n#endif\n");
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    end_subject();
    json_decref(test.frames);
    module_list_free(&test.space.modules);
    symbols_destroy(test.symbols);
    char *command = must_format("rm -rf %s", test.folder);
    shell(command);
    free(command);
    return chdir("/");
}

static void every_build_unwinds_blocked_and_after_its_end(void **state)
{
    (void)state;
    static const char *const compilers[] = {"gcc -g -O2",
                                            "gcc -g -O0",
                                            "gcc -g -O2 -fno-omit-frame-pointer",
                                            "gcc -gdwarf-4 -O2 -no-pie",
                                            "gcc -g -gz -O2 -Wl,--build-id=none",
                                            "gcc -g -O2 -static",
                                            "clang -g -O2",
                                            "clang -g -O0",
                                            "gcc -g -O0 -DROOM=n*200"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        print_message("%s\n", compilers[i]);
        compile(compilers[i]);
        start_subject();
        assert_non_null(strstr(blocked_names(), C_STACK));
        assert_false(test.stack.truncated);
        end_subject();
        assert_string_equal(captured_names(), C_STACK);
        assert_false(test.stack.truncated);
        assert_place("inner");
        assert_place("middle");
    }
}

static void cxx_names_have_namespaces_and_classes(void **state)
{
    (void)state;
    static const char *const compilers[] = {"g++ -g -O2", "clang++ -x c++ -g -O2"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        compile(compilers[i]);
        start_subject();
        assert_string_equal(
            captured_names(),
            "shop::(anonymous namespace)::Tool::cut* shop::Mill<int>::run " C_STACK);
    }
    compile("g++ -O2");
    start_subject();
    assert_string_equal(captured_names(), "shop::Mill<int>::run middle outer main");
}

static void signal_frame_leads_to_the_exact_instruction(void **state)
{
    (void)state;
    compile("gcc -g -O2 '-DSTART=crash((int *)(long)argc)'");
    start_subject();
    assert_string_equal(captured_names(), "inner* middle outer handler crash main");
    assert_false(test.stack.truncated);
    stack_drop_until(&test.stack, test.stack.pcs[2]);
    assert_string_equal(names(), "outer handler crash main");
    assert_place("crash");
    stack_drop_until(&test.stack, 1234);
    assert_true(test.stack.truncated && test.stack.depth == 1 && test.stack.pcs[0] == 1234);
}

static void fault_in_the_vdso_unwinds(void **state)
{
    (void)state;
    compile("gcc -g -O2 '-DSTART=time((time_t *)8)'");
    start_subject();
    assert_string_equal(captured_names(), "inner* middle outer handler main");
    assert_false(test.stack.truncated);
}

static void deep_stack_and_short_copy_are_truncated(void **state)
{
    (void)state;
    compile("gcc -g -O0 '-DSTART=outer(200)'");
    start_subject();
    captured_names();
    assert_true(test.stack.truncated && test.stack.depth == STACK_MAX_DEPTH);
    blocked_names();
    assert_true(test.stack.truncated && test.stack.depth == STACK_MAX_DEPTH);
    test.copy.size = 100;
    assert_string_equal(captured_names(), "inner* middle");
    assert_true(test.stack.truncated);
}

static void stripped_code_is_named_only_by_its_own_debug_file(void **state)
{
    (void)state;
    compile("gcc -g -O2 -Wl,--build-id=none");
    shell("objcopy --only-keep-debug subject d && objcopy -S --add-gnu-debuglink=d subject");
    start_subject();
    assert_string_equal(captured_names(), C_STACK);
    forget();
    shell("echo >>d");
    assert_int_equal(captured_names()[0], '?');
    end_subject();
    compile("gcc -g -O2 -Wl,--build-id");
    shell("objcopy -S --add-gnu-debuglink=d subject stripped && mkdir .debug && "
          "objcopy --only-keep-debug subject right && mv stripped subject");
    start_subject();
    assert_unnamed();
    assert_false(test.stack.truncated);
    forget();
    shell("mv right .debug/d");
    assert_string_equal(captured_names(), C_STACK);
    assert_place("middle");
}

static void exported_symbol_names_only_its_own_code(void **state)
{
    (void)state;
    compile("gcc -O2 -s -rdynamic");
    start_subject();
    assert_string_equal(captured_names(), "? outer main");
}

static void replaced_file_is_not_used(void **state)
{
    (void)state;
    compile("gcc -g -O2 -Wl,--build-id");
    start_subject();
    shell("rm subject");
    compile("gcc -g -O0 -Wl,--build-id");
    assert_string_equal(captured_names(), C_STACK);
    end_subject();
    forget();
    assert_unnamed();
    shell("rm subject && mkfifo subject");
    assert_unnamed();
    shell("rm subject && ln -s /dev/zero subject");
    assert_unnamed();
}

static void root_reads_with_the_rights_of_the_owner(void **state)
{
    (void)state;
    if (geteuid() != 0) {
        print_message("skipped: needs root\n");
        skip();
    }
    compile("gcc -g -O2 -Wl,--build-id");
    shell("objcopy --only-keep-debug subject d && objcopy -S --add-gnu-debuglink=d subject && "
          "chmod 755 . && chmod 750 subject d");
    start_subject();
    assert_string_equal(captured_names(), C_STACK);
    test.space.owner = NOBODY;
    assert_unnamed();
    assert_true(test.stack.truncated);
    shell("chmod 755 subject");
    assert_unnamed();
    assert_false(test.stack.truncated);
    shell("chmod 644 d");
    forget();
    assert_string_equal(captured_names(), C_STACK);
}

static void running_and_ended_threads_are_refused(void **state)
{
    (void)state;
    const struct address_space self = {.pid = getpid()};
    compile("gcc -O2");
    start_subject();
    const pid_t pid = test.space.pid;
    assert_int_equal(stack_of_blocked_thread(test.symbols, &self, pid, &test.stack), -ESRCH);
    end_subject();
    assert_int_equal(module_list_add_process(&test.space.modules, pid), -ESRCH);
    test.input = -1;
    test.space.pid = fork();
    for (const time_t end = time(NULL) + 20; test.space.pid == 0;) {
        if (time(NULL) > end)
            _exit(0);
    }
    int result = 0;
    for (int i = 0; i < 1000 && result != -EAGAIN; i++) /* it may wait for a page at first */
        result = stack_of_blocked_thread(test.symbols, &test.space, test.space.pid, &test.stack);
    assert_int_equal(result, -EAGAIN);
}

static void many_modules_keep_few_descriptors(void **state)
{
    (void)state;
    compile("gcc -g -O2");
    start_subject();
    end_subject();
    struct module *module = &test.space.modules.modules[0];
    for (int i = 0; i < 200; i++) {
        free(module->path);
        module->path = must_format("%s/subject%d", test.folder, i);
        assert_int_equal(link("subject", module->path), 0);
        assert_string_equal(captured_names(), C_STACK);
    }
    const int lowest_free = dup(STDOUT_FILENO);
    assert_in_range(lowest_free, 3, 100);
    close(lowest_free);
}

/* An address in some module's code, one in the stack, or noise. */
static uint64_t garbage(unsigned short seed[3])
{
    const struct module_list *list = &test.space.modules;
    const struct module *module = &list->modules[(size_t)nrand48(seed) % list->count];
    const uint64_t noise = (uint64_t)jrand48(seed) << 32 ^ (uint64_t)nrand48(seed);
    const uint64_t choices[] = {module->start + noise % (module->end - module->start),
                                test.copy.address + (noise % test.copy.size & ~7U), noise};
    return choices[nrand48(seed) % 3];
}

static void garbage_gives_a_bounded_stack(void **state)
{
    (void)state;
    unsigned short seed[3] = {2, 0, 26};
    compile("gcc -g -O0");
    start_subject();
    for (int round = 0; round < 1000; round++) {
        take_capture();
        test.copy.registers.pc = garbage(seed);
        test.copy.registers.dwarf[6 + round % 2] = garbage(seed);
        test.copy.registers.known &= (uint64_t)(nrand48(seed) | nrand48(seed));
        for (size_t at = 0; at + 8 <= test.copy.size; at += 8)
            memcpy(test.captured.bytes + at, &(uint64_t){garbage(seed)}, 8);
        captured_names();
        assert_in_range(test.stack.depth, 1, STACK_MAX_DEPTH);
        assert_int_equal(test.stack.pcs[0], test.copy.registers.pc);
        for (size_t i = 0; i < json_array_size(test.frames); i++)
            assert_non_null(json_object_get(json_array_get(test.frames, i), "module"));
    }
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_build_unwinds_blocked_and_after_its_end),
        TEST(cxx_names_have_namespaces_and_classes),
        TEST(signal_frame_leads_to_the_exact_instruction),
        TEST(fault_in_the_vdso_unwinds),
        TEST(deep_stack_and_short_copy_are_truncated),
        TEST(stripped_code_is_named_only_by_its_own_debug_file),
        TEST(exported_symbol_names_only_its_own_code),
        TEST(replaced_file_is_not_used),
        TEST(root_reads_with_the_rights_of_the_owner),
        TEST(running_and_ended_threads_are_refused),
        TEST(many_modules_keep_few_descriptors),
        TEST(garbage_gives_a_bounded_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
