/* Merges the streams through a binary heap of cursors. A stream leaves it at its end or damage. */
#include "triggers/trace/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "triggers/base/memory.h"
#include "triggers/trace/cursor.h"

#define MAX_METADATA_MIB 256

struct trace_reader {
    char *path;
    int folder_fd;
    struct metadata metadata;
    struct cursor **heap; /* the earliest event first */
    size_t heap_size;
    bool is_top_read; /* it moves on only at the next call, since the caller still uses its text */
    int result;       /* of the first damage */
    struct error damage;
};

static int load_metadata(struct trace_reader *reader, struct error *error)
{
    struct stat status;

    if (fstatat(reader->folder_fd, METADATA_FILE, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return error_set(error, errno, "%s is not a trace: cannot read its metadata: %s",
                         reader->path, strerror(errno));
    if (status.st_size > MAX_METADATA_MIB << 20)
        return error_set(error, EFBIG, "%s: the metadata is over the limit of %d MiB", reader->path,
                         MAX_METADATA_MIB);

    const size_t size = (size_t)status.st_size;
    char *text = must_calloc(size + 1, 1);
    const ssize_t count = read_trace_file(reader->folder_fd, METADATA_FILE, 0, text, size);
    const int code = count < 0 ? (int)-count : -manifest_parse(text, &reader->metadata);

    free(text);
    if (code == ENOTSUP)
        return error_set(error, code, "%s has a newer trace format; read it with a newer slowtrap",
                         reader->path);
    if (code)
        return error_set(error, code, "%s: cannot read the metadata: %s", reader->path,
                         code == EBADMSG ? "it is damaged, or not slowtrap's" : strerror(code));
    return 0;
}

/* Returns false, and frees the cursor, if its stream has no more to give. */
static bool advance(struct trace_reader *reader, struct cursor *cursor)
{
    struct error error;
    const int result = cursor_advance(cursor, &error);

    if (result > 0)
        return true;
    if (result < 0 && reader->result == 0) {
        reader->result = result;
        reader->damage = error;
    }
    cursor_destroy(cursor);
    return false;
}

static bool is_earlier(const struct cursor *a, const struct cursor *b)
{
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->stream_index < b->stream_index;
}

static void sift_down(struct trace_reader *reader, size_t at)
{
    struct cursor **heap = reader->heap;
    struct cursor *sinking = heap[at];

    for (size_t child = 2 * at + 1; child < reader->heap_size; child = 2 * at + 1) {
        if (child + 1 < reader->heap_size && is_earlier(heap[child + 1], heap[child]))
            child++;
        if (is_earlier(sinking, heap[child]))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = sinking;
}

static void start_streams(struct trace_reader *reader)
{
    const struct metadata *metadata = &reader->metadata;

    if (!metadata->is_whole)
        reader->result =
            error_set(&reader->damage, EBADMSG, "the metadata is cut short or garbled");
    reader->heap = must_calloc(metadata->stream_count + 1, sizeof(struct cursor *));
    for (size_t i = 0; i < metadata->stream_count; i++) {
        struct cursor *cursor = cursor_create(reader->folder_fd, metadata, i);

        if (advance(reader, cursor))
            reader->heap[reader->heap_size++] = cursor;
    }
    for (size_t i = reader->heap_size / 2; i-- > 0;)
        sift_down(reader, i);
}

int trace_reader_open(const char *path, struct trace_reader **reader, struct error *error)
{
    const int folder_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder_fd < 0)
        return error_set(error, errno, "cannot open the trace %s: %s", path, strerror(errno));

    struct trace_reader *opened = must_calloc(1, sizeof(*opened));

    opened->path = must_strdup(path);
    opened->folder_fd = folder_fd;

    const int result = load_metadata(opened, error);

    if (result < 0) {
        trace_reader_close(opened);
        return result;
    }
    start_streams(opened);
    *reader = opened;
    return 0;
}

const struct trace_info *trace_reader_info(const struct trace_reader *reader)
{
    return &reader->metadata.info;
}

int trace_reader_next(struct trace_reader *reader, struct event *event,
                      const struct trace_thread **thread, struct error *error)
{
    if (reader->is_top_read) {
        if (!advance(reader, reader->heap[0]))
            reader->heap[0] = reader->heap[--reader->heap_size];
        sift_down(reader, 0);
    }
    reader->is_top_read = reader->heap_size > 0;
    if (reader->is_top_read) {
        cursor_read(reader->heap[0], event);
        *thread = &reader->heap[0]->thread;
        return 1;
    }
    if (reader->result < 0)
        return error_set(error, -reader->result, "%s is damaged, so events may be missing: %s",
                         reader->path, reader->damage.message);
    return 0;
}

void trace_reader_close(struct trace_reader *reader)
{
    for (size_t i = 0; i < reader->heap_size; i++)
        cursor_destroy(reader->heap[i]);
    free(reader->heap);
    metadata_release(&reader->metadata);
    close(reader->folder_fd);
    free(reader->path);
    free(reader);
}
