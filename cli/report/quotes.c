#include "cli/report/quotes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "triggers/base/json_fields.h"
#include "triggers/base/memory.h"
#include "triggers/base/text.h"

#define CONTEXT_LINES 3U
#define MAX_FILES 500U
#define MAX_PLACES_IN_FILE 50U
#define MAX_FILE_BYTES (8 << 20)
#define MAX_LINE_BYTES 200U

/* Compiled languages only: scripts and settings are where passwords live. */
static const char *const source_suffixes[] = {
    ".c",   ".h",  ".cc", ".cpp", ".cxx", ".c++", ".C",   ".hh", ".hpp", ".hxx", ".inl",  ".ipp",
    ".tcc", ".cu", ".s",  ".S",   ".rs",  ".go",  ".zig", ".d",  ".f",   ".f90", ".comp", ".adb",
};

/* The part of `path` below `folder`, from its slash on, or NULL. */
static const char *below(const char *folder, const char *path)
{
    const size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);

    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length : NULL;
}

static bool holds_home(const char *folder)
{
    const char *variable = getenv("HOME");
    char *home = variable ? realpath(variable, NULL) : NULL;
    const bool holds = home && (strcmp(folder, home) == 0 || below(folder, home));

    free(home);
    return holds || strcmp(folder, "/") == 0;
}

int quotes_open(struct quotes *quotes, const char *folder, struct error *error)
{
    char *inside = must_format("%s/.", folder ? folder : ".");
    char *root = realpath(inside, NULL);
    const int failure = errno;

    free(inside);
    if (folder && (!root || !*folder)) {
        free(root);
        return error_set(error, ENOENT, "cannot take sources from \"%s\": %s", folder,
                         strerror(*folder ? failure : ENOENT));
    }
    if (root && !folder && holds_home(root)) {
        free(root);
        root = NULL;
    }
    *quotes = (struct quotes){root, folder != NULL, json_object()};
    return 0;
}

void quotes_want(struct quotes *quotes, const json_t *frames)
{
    const json_t *frame;
    size_t i;

    json_array_foreach(frames, i, frame) {
        const char *file = field_text(frame, "file", NULL);
        const uint64_t line = field_count(frame, "line");

        if (!quotes->root || !file || !line || strlen(file) >= PATH_MAX)
            continue;
        if (!json_object_get(quotes->wanted, file) && json_object_size(quotes->wanted) < MAX_FILES)
            json_object_set_new(quotes->wanted, file, json_object());

        json_t *lines = json_object_get(quotes->wanted, file);

        if (lines && json_object_size(lines) < MAX_PLACES_IN_FILE)
            json_object_set_new(lines, text_count(line).chars, count_json(line));
    }
}

static bool may_quote(const struct quotes *quotes, const char *real_path)
{
    const char *part = below(quotes->root, real_path);
    const char *suffix = strrchr(real_path, '.');

    if (!part || strstr(part, "/.") || !suffix)
        return false;
    for (size_t i = 0; i < COUNT_OF(source_suffixes); i++) {
        if (strcmp(suffix, source_suffixes[i]) == 0)
            return true;
    }
    return false;
}

/* The real path of `folder`/`file` to free(), if it may be quoted; else NULL. */
static char *admit(const struct quotes *quotes, const char *folder, const char *file)
{
    char *path = must_format("%s/%s", folder, file);
    char *real_path = realpath(path, NULL);

    free(path);
    if (real_path && may_quote(quotes, real_path))
        return real_path;
    free(real_path);
    return NULL;
}

static char *locate(const struct quotes *quotes, const char *file)
{
    char *path = admit(quotes, file[0] == '/' ? "" : quotes->root, file);

    for (const char *tail = strchr(file, '/'); !path && tail && quotes->relocates;
         tail = strchr(tail + 1, '/'))
        path = admit(quotes, quotes->root, tail + 1);
    return path;
}

char *read_text(const char *path, off_t max_bytes, struct stat *status)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    char *text = NULL;

    if (fd < 0)
        return NULL;
    if (fstat(fd, status) == 0 && S_ISREG(status->st_mode) && status->st_size <= max_bytes) {
        const size_t size = (size_t)status->st_size;

        text = must_calloc(size + 1, 1);
        if (read(fd, text, size) != status->st_size || strlen(text) != size) {
            free(text);
            text = NULL;
        }
    }
    close(fd);
    return text;
}

static bool is_wanted(json_t *places, uint64_t number)
{
    const char *key;
    json_t *line;

    json_object_foreach(places, key, line) {
        if (number + CONTEXT_LINES >= as_count(line) && number <= as_count(line) + CONTEXT_LINES)
            return true;
    }
    return false;
}

static json_t *lines_json(char *text, json_t *places)
{
    json_t *lines = json_array();
    uint64_t number = 1;

    for (char *line; text && *text && (line = strsep(&text, "\n")); number++) {
        if (!is_wanted(places, number))
            continue;

        const size_t length = strcspn(line, "\r");

        line[length < MAX_LINE_BYTES ? length : MAX_LINE_BYTES] = '\0';
        json_array_append_new(lines, json_pack("[oo]", count_json(number), text_json(line)));
    }
    return lines;
}

json_t *quotes_read(const struct quotes *quotes)
{
    json_t *json = json_array();
    const char *file;
    json_t *places;

    json_object_foreach(quotes->wanted, file, places) {
        struct stat status;
        char *path = locate(quotes, file);
        char *text = path ? read_text(path, MAX_FILE_BYTES, &status) : NULL;

        if (text)
            json_array_append_new(json, json_pack("{sssosIso}", "file", file, "from",
                                                  text_json(below(quotes->root, path) + 1),
                                                  "modified", (json_int_t)status.st_mtime, "lines",
                                                  lines_json(text, places)));
        free(text);
        free(path);
    }
    return json;
}

void quotes_close(struct quotes *quotes)
{
    free(quotes->root);
    json_decref(quotes->wanted);
}
