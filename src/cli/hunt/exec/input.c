#include "cli/hunt/exec/input.h"

#include "cli/base/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 1 << 16 };

struct input input_from(int source, const char *scratch_folder)
{
    struct stat status;
    if (fstat(source, &status) != 0 || S_ISCHR(status.st_mode) || S_ISDIR(status.st_mode))
        return (struct input){0};
    return (struct input){source, formatted("%s/input", scratch_folder)};
}

bool input_save(const struct input *input, const char *path)
{
    struct stat status;
    if (input->kept == NULL || stat(input->kept, &status) != 0 || status.st_size == 0)
        return false;
    int from = open(input->kept, O_RDONLY | O_CLOEXEC);
    int to = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    for (off_t done = 0; done < status.st_size;)
        if (from < 0 || to < 0 || sendfile(to, from, &done, CHUNK) <= 0)
            fail("cannot write %s: %m", path);
    close(from);
    close(to);
    return true;
}

int feed_open(struct feed *feed, const struct input *input)
{
    *feed = (struct feed){.source = input->source, .sink = -1};
    if (input->kept == NULL)
        return open("/dev/null", O_RDONLY | O_CLOEXEC);

    int ends[2];
    feed->kept = open(input->kept, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (feed->kept < 0 || pipe2(ends, O_CLOEXEC) != 0 || fcntl(ends[1], F_SETFL, O_NONBLOCK) != 0)
        return -1;
    feed->sink = ends[1];
    return ends[0];
}

struct pollfd feed_awaits(const struct feed *feed)
{
    if (feed->sink >= 0 && feed->starved)
        return (struct pollfd){.fd = feed->source, .events = POLLIN};
    return (struct pollfd){.fd = feed->sink, .events = POLLOUT};
}

/* Under the lock. Gives 0 at the end of the input, and -1 with EAGAIN if none is ready. */
static ssize_t next_chunk(const struct feed *feed, char *chunk)
{
    ssize_t length = pread(feed->kept, chunk, CHUNK, feed->offset);
    if (length != 0)
        return length;
    if (poll(&(struct pollfd){.fd = feed->source, .events = POLLIN}, 1, 0) <= 0) {
        errno = EAGAIN;
        return -1;
    }
    length = read(feed->source, chunk, CHUNK);
    if (length <= 0)
        return length < 0 && errno == EAGAIN ? -1 : 0;
    if (feed->offset + length > (off_t)INPUT_LIMIT_MIB << 20) {
        errno = EFBIG;
        return -1;
    }
    errno = ENOSPC; /* what a short write means */
    return write(feed->kept, chunk, (size_t)length) == length ? length : -1;
}

bool feed_step(struct feed *feed)
{
    if (feed->sink < 0)
        return true;
    static char chunk[CHUNK];
    flock(feed->kept, LOCK_EX);
    ssize_t length = next_chunk(feed, chunk);
    int error = errno;
    flock(feed->kept, LOCK_UN);

    feed->starved = length < 0;
    if (length < 0)
        return (errno = error) == EAGAIN;
    ssize_t written = length > 0 ? write(feed->sink, chunk, (size_t)length) : 0;
    if (written > 0) {
        feed->offset += written;
    } else if (length == 0 || errno != EAGAIN) {
        close(feed->sink);
        feed->sink = -1;
    }
    return true;
}
