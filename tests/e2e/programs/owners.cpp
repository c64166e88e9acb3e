/* Every way in which a slowtrap::span or a slowtrap::operation can end. Prints what they return. */
#include <chrono>
#include <cstdio>
#include <slowtrap.hpp>
#include <stdexcept>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

SLOWTRAP_PROBE(work, "cpp.work", "number", "share");
SLOWTRAP_PROBE(request, "cpp.request", "bytes");
SLOWTRAP_PROBE(quick, "quick.request");

static_assert(!std::is_move_constructible<slowtrap::span>::value, "a span stays in place");
static_assert(!std::is_copy_constructible<slowtrap::operation>::value, "one owner");
static_assert(std::is_nothrow_move_constructible<slowtrap::operation>::value, "for containers");

#define CASE __attribute__((noinline)) static void

static void dawdle()
{
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
}

static int fail()
{
    dawdle();
    throw std::runtime_error("planted");
}

CASE leaves_block()
{
    const slowtrap::span span(SLOWTRAP_HANDLE(work), -1, 0.5);
    const slowtrap::operation operation(SLOWTRAP_HANDLE(request), 1, 512U);

    dawdle();
}

CASE throws()
{
    const slowtrap::span span(SLOWTRAP_HANDLE(work), 2);
    const slowtrap::operation operation(SLOWTRAP_HANDLE(request), 2);
    const slowtrap::span never_opened(SLOWTRAP_HANDLE(work), fail());
}

CASE ends_early()
{
    slowtrap::span span(SLOWTRAP_HANDLE(work), 3);
    slowtrap::operation operation(SLOWTRAP_HANDLE(request), 3);
    slowtrap::operation cancelled(SLOWTRAP_HANDLE(request), &span);

    dawdle();

    const bool results[] = {operation.end(404), span.end(-5), cancelled.cancel(),
                            operation.end(),    span.end(),   cancelled.stage("late")};

    for (const bool result : results)
        std::printf("%d", result);
}

CASE takes_over(slowtrap::operation *given)
{
    slowtrap::operation operation = std::move(*given);

    operation.stage("work");
    dawdle();
}

CASE hands_over()
{
    slowtrap::operation operation(SLOWTRAP_HANDLE(request), 4);

    operation.stage("queue");
    std::thread(takes_over, &operation).join();
}

CASE assigns()
{
    slowtrap::operation operation(SLOWTRAP_HANDLE(request), 5);
    slowtrap::operation &itself = operation;

    operation = std::move(itself);
    dawdle();
    operation = slowtrap::operation(SLOWTRAP_HANDLE(quick), 6);
    operation = slowtrap::operation(SLOWTRAP_HANDLE(quick), 6);
    std::printf("%d", operation.cancel());
}

CASE fills_a_vector()
{
    std::vector<slowtrap::operation> operations;

    for (int id = 0; id < 100; id++)
        operations.emplace_back(SLOWTRAP_HANDLE(quick), id);
    operations.erase(operations.begin());
}

int main()
{
    leaves_block();
    try {
        throws();
    } catch (const std::runtime_error &) {
        ends_early();
    }
    hands_over();
    assigns();
    fills_a_vector();
}
