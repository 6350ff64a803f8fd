/*
 * stallfs FOLDER FILE [UID]: mounts a FUSE file system that has FILE's bytes under the name
 * "served", for that user alone. While a file "stall" exists in the current folder it takes a
 * request and does not answer. It ends with its parent, or after a minute, which frees all callers.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define FILE_NODE 2

static int device;
static int file;
static unsigned owner;

static void reply(const struct fuse_in_header *request, int error, void *body, size_t size)
{
    struct fuse_out_header header = {sizeof header + size, -error, request->unique};

    if (writev(device, (struct iovec[]){{&header, sizeof header}, {body, size}}, 2) < 0 &&
        errno != ENOENT)
        exit(1);
}

static struct fuse_attr attributes(uint64_t node)
{
    return (struct fuse_attr){
        .ino = node,
        .size = node == FILE_NODE ? lseek(file, 0, SEEK_END) : 0,
        .mode = (node == FILE_NODE ? S_IFREG : S_IFDIR) | 0755,
        .nlink = 1,
        .uid = owner,
        .gid = owner,
    };
}

static void answer(const struct fuse_in_header *request, const void *argument)
{
    static char bytes[1 << 20];

    if (request->opcode == FUSE_INIT) {
        struct fuse_init_out out = {FUSE_KERNEL_VERSION, FUSE_KERNEL_MINOR_VERSION,
                                    .max_readahead = 1 << 17, .max_write = 4096};

        reply(request, 0, &out, sizeof out);
    } else if (request->opcode == FUSE_LOOKUP && strcmp(argument, "served") != 0) {
        reply(request, ENOENT, NULL, 0);
    } else if (request->opcode == FUSE_LOOKUP) {
        struct fuse_entry_out out = {FILE_NODE, .attr = attributes(FILE_NODE)};

        reply(request, 0, &out, sizeof out);
    } else if (request->opcode == FUSE_GETATTR) {
        struct fuse_attr_out out = {.attr = attributes(request->nodeid)};

        reply(request, 0, &out, sizeof out);
    } else if (request->opcode == FUSE_OPEN) {
        struct fuse_open_out out = {.open_flags = FOPEN_KEEP_CACHE};

        reply(request, 0, &out, sizeof out);
    } else if (request->opcode == FUSE_READ) {
        const struct fuse_read_in *in = argument;
        ssize_t length = pread(file, bytes, in->size, (off_t)in->offset);

        reply(request, length < 0 ? EIO : 0, bytes, length < 0 ? 0 : length);
    } else if (request->opcode == FUSE_FLUSH || request->opcode == FUSE_RELEASE) {
        reply(request, 0, NULL, 0);
    } else if (request->opcode != FUSE_FORGET && request->opcode != FUSE_BATCH_FORGET &&
               request->opcode != FUSE_INTERRUPT) {
        reply(request, ENOSYS, NULL, 0);
    }
}

int main(int argc, char **argv)
{
    static struct fuse_in_header request[4096];
    char options[128];

    if (argc < 3)
        return 2;
    alarm(60);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    owner = argc > 3 ? strtoul(argv[3], NULL, 10) : 0;
    file = open(argv[2], O_RDONLY);
    device = open("/dev/fuse", O_RDWR);
    snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=%u,group_id=%u", device, owner,
             owner);
    if (file < 0 || device < 0 || mount("stallfs", argv[1], "fuse", MS_NOSUID, options)) {
        perror("stallfs");
        return 1;
    }
    while (read(device, request, sizeof request) > 0) {
        while (!access("stall", F_OK))
            usleep(10000);
        answer(request, request + 1);
    }
    return 0;
}
