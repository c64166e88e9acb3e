/* The services of probes/family.h that single families need. */
#include <unistd.h>

#include "probes/setup.h"
#include "tracker/host.h"
#include "tracker/record/spans.h"
#include "tracker/record/subject.h"
#include "tracker/setup/lock.h"
#include "tracker/setup/registry.h"

bool slowtrap_private_is_vfork_child(void)
{
    if (host.recording && getpid() != host.pid)
        return true;
    slowtrap_private_offer.may_be_vfork_child = false;
    return false;
}

void slowtrap_private_descriptor_changes(uint32_t fd)
{
    if (!host.recording)
        return;
    store_relaxed(&host.header->descriptor_changes[fd % DESCRIPTOR_SLOTS], host_ticks());
}

void slowtrap_private_introduce_thread(const struct slowtrap_probe *probe)
{
    setup_thread_for(probe);
}

void *slowtrap_private_room(const struct slowtrap_probe *probe)
{
    struct thread *thread = probe ? setup_thread_for(probe) : current_thread;

    return thread ? thread->room : NULL;
}

void slowtrap_private_span_drop(struct slowtrap_span *span, bool was_too_deep)
{
    struct thread *thread = current_thread;

    if (thread && was_too_deep)
        thread_count_loss(thread, LOSS_SPAN_DEPTH);
    else if (thread && span->probe)
        spans_forget(thread, span);
}

void slowtrap_private_set_up(void (*work)(void))
{
    setup_lock();
    if (host.recording)
        work();
    setup_unlock();
}

bool slowtrap_private_wants(const char *name)
{
    return registry_is_named(name);
}

void slowtrap_private_refuse(void)
{
    host_count_loss(LOSS_PROBE_REFUSED);
}
