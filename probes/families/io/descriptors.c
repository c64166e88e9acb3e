/*
 * A note's version is odd while it is written, and a reader that sees one even version before its
 * call and after its copy has the right name. Forgetting clears only `fd_plus_one`, so a slow
 * close() still finds the name. Descriptors that share a slot displace each other's notes.
 */
#include "probes/families/io/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define NO_NOTE 1U

static struct note {
    uint32_t version;
    uint32_t fd_plus_one;
    struct subject subject;
} notes[DESCRIPTOR_SLOTS];

static struct note *note_of(int fd)
{
    return &notes[(unsigned)fd % DESCRIPTOR_SLOTS];
}

static void describe_descriptor(const struct subject_source *source, struct subject *subject)
{
    const struct noted_descriptor *noted = (const struct noted_descriptor *)source;
    const struct note *note = note_of(noted->fd);

    if (noted->version & 1)
        return;
    *subject = note->subject;
    fence_acquire(); /* pairs with the fence in descriptor_note() */
    if (load_relaxed(&note->version) != noted->version)
        subject->kind = SUBJECT_NONE;
}

struct noted_descriptor descriptor_now(int fd)
{
    const struct note *note = note_of(fd);
    const uint32_t version = load_acquire(&note->version);
    const bool is_noted = fd >= 0 && load_relaxed(&note->fd_plus_one) == (unsigned)fd + 1;

    return (struct noted_descriptor){{describe_descriptor}, fd, is_noted ? version : NO_NOTE};
}

static void describe_path(const struct subject_source *source, struct subject *subject)
{
    const struct given_path *given = (const struct given_path *)source;
    size_t used = 0;

    if (!given->path)
        return;
    if (given->path[0] != '/' && given->dirfd != AT_FDCWD) {
        const struct noted_descriptor folder = descriptor_now(given->dirfd);

        describe_descriptor(&folder.source, subject);
        used = load_relaxed(&subject->size); /* once: it lies in the segment */
        if (subject->kind != SUBJECT_PATH || used == 0 || used >= SUBJECT_BYTES) {
            subject->kind = SUBJECT_NONE;
            return;
        }
        if (subject->bytes[used - 1] != '/')
            subject->bytes[used++] = '/';
    }

    const size_t length = strnlen(given->path, SUBJECT_BYTES - used);

    memcpy(subject->bytes + used, given->path, length);
    subject->size = (uint16_t)(used + length);
    subject->kind = subject->size < SUBJECT_BYTES ? SUBJECT_PATH : SUBJECT_NONE;
}

struct given_path path_given(int dirfd, const char *path)
{
    return (struct given_path){{describe_path}, dirfd, path};
}

static void describe_address(const struct subject_source *source, struct subject *subject)
{
    const struct given_address *given = (const struct given_address *)source;

    if (!given->address || given->size > SUBJECT_BYTES)
        return;
    memcpy(subject->bytes, given->address, given->size);
    subject->size = (uint16_t)given->size;
    subject->kind = (uint16_t)given->kind;
}

struct given_address address_given(enum subject_kind kind, const void *address, socklen_t size)
{
    return (struct given_address){{describe_address}, kind, address, size};
}

int descriptor_forget(int fd)
{
    if (fd < 0 || is_vfork_child())
        return fd;
    if (load_relaxed(&note_of(fd)->fd_plus_one) == (unsigned)fd + 1)
        store_relaxed(&note_of(fd)->fd_plus_one, 0);
    slowtrap_private_descriptor_changes((uint32_t)fd);
    return fd;
}

void descriptors_forget_range(unsigned first, unsigned last)
{
    if (is_vfork_child())
        return;
    for (unsigned i = 0; i < DESCRIPTOR_SLOTS && first <= last && i <= last - first; i++) {
        struct note *note = &notes[(first + i) % DESCRIPTOR_SLOTS];

        if (load_relaxed(&note->fd_plus_one) > first)
            store_relaxed(&note->fd_plus_one, 0);
        slowtrap_private_descriptor_changes(first + i);
    }
}

int descriptor_note(int fd, const struct subject_source *source)
{
    struct note *note = note_of(fd);
    struct subject subject;

    if (fd < 0 || is_vfork_child())
        return fd;
    subject.kind = SUBJECT_NONE;
    source->describe(source, &subject);
    descriptor_forget(fd);

    uint32_t version = load_relaxed(&note->version) & ~1U;

    if (subject.kind == SUBJECT_NONE || !compare_and_swap(&note->version, &version, version + 1))
        return fd;
    fence_release();
    note->subject = subject;
    store_relaxed(&note->fd_plus_one, (unsigned)fd + 1);
    store_release(&note->version, version + 2); /* pairs with descriptor_now() */
    return fd;
}

/* The standard streams were opened by another program, and this one may be gone in a moment. */
static void note_standard_streams(void)
{
    char link[] = "/proc/self/fd/0";

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++, link[sizeof(link) - 2]++) {
        char path[SUBJECT_BYTES + 1] = "";
        const struct given_path given = path_given(AT_FDCWD, path);

        if (readlink(link, path, SUBJECT_BYTES) > 0)
            descriptor_note(fd, &given.source);
    }
}

__attribute__((constructor)) static void on_load(void)
{
    slowtrap_private_set_up(note_standard_streams);
}
