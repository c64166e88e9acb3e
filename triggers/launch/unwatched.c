#include "triggers/launch/unwatched.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "triggers/base/memory.h"

static char *find_in_path(const char *name)
{
    const char *folders = strchr(name, '/') ? NULL : getenv("PATH");

    while (folders) {
        const int length = (int)strcspn(folders, ":");
        char *path = must_format("%.*s%s%s", length, folders, length ? "/" : "", name);

        if (access(path, X_OK) == 0)
            return path;
        free(path);
        folders = folders[length] != '\0' ? folders + length + 1 : NULL;
    }
    return must_strdup(name);
}

static bool gains_rights(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
                                        ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
                                        getxattr(path, "security.capability", NULL, 0) > 0);
}

static bool is_static(const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    bool lacks_loader = elf_kind(elf) == ELF_K_ELF;
    GElf_Phdr part;

    for (int i = 0; lacks_loader && gelf_getphdr(elf, i, &part); i++)
        lacks_loader = part.p_type != PT_INTERP;
    elf_end(elf);
    close(fd);
    return lacks_loader;
}

const char *unwatched_reason(const char *name, bool was_preloaded)
{
    char *path = find_in_path(name);
    const char *reason = "did not load libslowtrap; is it built for another architecture or libc?";

    if (gains_rights(path))
        reason = "is set-user-ID, set-group-ID or has capabilities, so it ignores preloading and "
                 "slowtrap's variables; run it as its owner, or run a copy without that right";
    else if (!was_preloaded)
        reason = "has no probes, and no rule names a ready-made one such as libm.*; "
                 "add probes from <slowtrap.h>, or name a family";
    else if (is_static(path))
        reason = "is linked statically, so preloading does nothing; link it dynamically, "
                 "or with libslowtrap.a and probes of its own";
    free(path);
    return reason;
}
