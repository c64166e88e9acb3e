#include "triggers/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "triggers/base/memory.h"
#include "triggers/store/files.h"
#include "triggers/store/internal.h"

/* Returns a descriptor of a folder that we can write to, or a negative errno. */
static int create_folder(const char *path)
{
    char *parents = must_strdup(path);

    for (char *slash = strchr(parents, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        const bool is_denied = mkdir(parents, FOLDER_MODE) != 0 && errno == EACCES;
        *slash = '/';
        if (is_denied) {
            free(parents);
            return -EACCES;
        }
    }
    free(parents);
    if (mkdir(path, FOLDER_MODE) != 0 && errno != EEXIST)
        return -errno;

    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0 && faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) == 0)
        return fd;

    const int result = -errno;

    if (fd >= 0)
        close(fd);
    return result;
}

void store_remember(struct store *store, const char *name)
{
    const char *identity = incident_name_identity(name);

    if (identity)
        json_object_set_new(store->identities, identity, json_null());
}

static void remember_entry(int fd, const char *name, void *store)
{
    (void)fd;
    store_remember(store, name);
}

int store_open(struct store **store, const char *path, struct error *error)
{
    const int fd = create_folder(path);

    *store = NULL;
    if (fd < 0)
        return error_set(error, -fd,
                         "cannot use \"%s\" as the output folder: %s; name another with -o", path,
                         strerror(-fd));
    *store = must_calloc(1, sizeof(**store));
    (*store)->path = must_strdup(path);
    (*store)->fd = fd;
    (*store)->identities = json_object();
    drafts_remove_orphans(*store);
    folder_visit(fd, remember_entry, *store);
    return 0;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    store_flush_log(store);

    const int result = store->unsaved_losses.loss_count ? store_update_stats(store, NULL, 0) : 0;

    if (result < 0)
        say("cannot count lost log lines in %s/" STATS_FILE ": %s", store->path, strerror(-result));
    stats_free(&store->log_losses);
    stats_free(&store->unsaved_losses);
    json_decref(store->identities);
    close(store->fd);
    free(store->path);
    free(store);
}

const char *store_path(const struct store *store)
{
    return store->path;
}

bool store_has_incident(struct store *store, uint64_t identity)
{
    return json_object_get(store->identities, identity_text(identity).chars) != NULL;
}
