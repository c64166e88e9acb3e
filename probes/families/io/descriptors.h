/*
 * What each descriptor stands for, noted from the arguments of the call that made it, so without a
 * system call. All of this is realtime, and leaves errno alone.
 */
#ifndef PROBES_FAMILIES_IO_DESCRIPTORS_H
#define PROBES_FAMILIES_IO_DESCRIPTORS_H

#include <sys/socket.h>

#include "probes/family.h"
#include "tracker/record/subject.h"

/* Each of these three can be offered as a span's subject. */

struct noted_descriptor {
    struct subject_source source;
    int fd;
    uint32_t version; /* of its note; odd if there is none */
};

struct given_path {
    struct subject_source source;
    int dirfd;
    const char *path; /* NULL if it may be unreadable, or is not the file's */
};

struct given_address {
    struct subject_source source;
    enum subject_kind kind;
    const void *address; /* NULL if it may be unreadable */
    socklen_t size;
};

struct noted_descriptor descriptor_now(int fd);
struct given_path path_given(int dirfd, const char *path);
struct given_address address_given(enum subject_kind kind, const void *address, socklen_t size);

/* These ignore a negative `fd`, and return it. */
int descriptor_note(int fd, const struct subject_source *source);
int descriptor_forget(int fd);

void descriptors_forget_range(unsigned first, unsigned last);

/* A child of vfork() shares its parent's notes and thread, but not its descriptors. */
HOT_INLINE bool is_vfork_child(void)
{
    return unlikely(slowtrap_private_offer.may_be_vfork_child) && slowtrap_private_is_vfork_child();
}

#endif
