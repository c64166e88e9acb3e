/*
 * Writes to descriptors that keep changing their meaning; a write's size tells which it was. Then
 * waits for the end of its input, with the same descriptor standing for the file "last".
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int create(const char *name)
{
    return open(name, O_WRONLY | O_CREAT, 0600);
}

static int tag(int fd, size_t size)
{
    static const char zeroes[64];
    const ssize_t written = write(fd, zeroes, size);

    (void)written;
    return fd;
}

static void use_sockets(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    const int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);

    if (bind(server, (void *)&address, size) != 0 || listen(server, 1) != 0 ||
        getsockname(server, (void *)&address, &size) != 0 ||
        connect(client, (void *)&address, size) != 0)
        _exit(1);
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    tag(client, 10);
    close(tag(accept(server, NULL, NULL), 11));
    close(client);
    close(server);
}

int main(void)
{
    char byte;

    close(tag(create("first"), 1));
    fclose(fdopen(tag(create("second"), 2), "w"));
    close(tag(inotify_init(), 3)); /* not wrapped */
    syscall(SYS_close, create("third"));
    close(tag(inotify_init(), 4));

    FILE *stream = fopen("stream", "w");

    close(tag(dup(fileno(stream)), 5));
    fclose(stream);

    const int folder = open("/dev", O_RDONLY), kept = create("kept");

    close(tag(openat(folder, "null", O_WRONLY), 6));

    /* NOLINTBEGIN(clang-analyzer-*fork,bugprone-unsafe-functions,cert-*): as Python does it */
    if (vfork() == 0) {
        dup2(create("childs"), kept);
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-*fork,bugprone-unsafe-functions,cert-*) */
    wait(NULL);
    close(tag(kept, 7));
    close(folder);
    use_sockets();
    create("last");
    return (int)read(STDIN_FILENO, &byte, 1);
}
