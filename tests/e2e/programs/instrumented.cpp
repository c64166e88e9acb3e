// Built with -finstrument-functions. Opens each argument as a plugin, calls it and closes it.
#include <csetjmp>
#include <dlfcn.h>
#include <stdexcept>
#include <unistd.h>

static volatile int sink;
static std::jmp_buf escape;

namespace servo
{
template <typename T> struct Axis {
    void step(T) const
    {
        sink = 1;
    }
    bool operator<(const Axis &) const
    {
        return sink;
    }
};
template <typename T> T *solve(T *x)
{
    Axis<T>().step(*x);
    sink = Axis<T>() < Axis<T>();
    return x;
}
namespace
{
void wait()
{
    usleep(60000);
}
} // namespace
} // namespace servo

static void throws()
{
    throw std::runtime_error("thrown");
}
static void jumps()
{
    std::longjmp(escape, 1);
}
static int recurses(int depth)
{
    return depth == 0 ? sink : recurses(depth - 1) + sink;
}
static void unchosen()
{
    sink = 2;
}

static void cycle()
{
    int x = 0;

    servo::solve(&x);
    unchosen();
    servo::wait();
}

int main(int argc, char **argv)
{
    for (volatile int i = 0; i < 100; i = i + 1) {
        try {
            throws();
        } catch (const std::exception &) {
            sink = 3;
        }
        if (setjmp(escape) == 0)
            jumps();
    }
    recurses(9);
    cycle();
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW);

        reinterpret_cast<void (*)()>(dlsym(plugin, "entry"))();
        dlclose(plugin);
    }
}
