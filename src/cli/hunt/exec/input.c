#include "cli/hunt/exec/input.h"

#include "cli/base/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { CHUNK = 1 << 16 };

/* Nothing announces that a pipe has been emptied, so a feed looks again after growing pauses. */
enum { FIRST_PAUSE_NS = 50 * 1000, LONGEST_PAUSE_NS = 50 * 1000 * 1000 };

/* Room for what a run has yet to read, and for as much again. */
static char buffer[2 * CHUNK];

struct input input_from(int source, const char *scratch_folder)
{
    struct stat status;
    if (fstat(source, &status) != 0 || (fcntl(source, F_GETFL) & O_ACCMODE) == O_WRONLY ||
        !(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        return (struct input){0};
    return (struct input){source, status.st_mode & S_IFMT, formatted("%s/input", scratch_folder)};
}

int input_open_kept(const struct input *input, off_t *length)
{
    struct stat status;
    if (input->kept == NULL || stat(input->kept, &status) != 0 || status.st_size == 0)
        return -1;
    *length = status.st_size;
    return open(input->kept, O_RDONLY | O_CLOEXEC);
}

int feed_open(struct feed *feed, const struct input *input)
{
    *feed = (struct feed){.input = input, .sink = -1, .awaited.fd = -1, .pause_ns = FIRST_PAUSE_NS};
    if (input->kept == NULL)
        return open("/dev/null", O_RDONLY | O_CLOEXEC);

    int ends[2];
    feed->kept = open(input->kept, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    feed->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (feed->kept < 0 || feed->timer < 0 || pipe2(feed->copier, O_CLOEXEC) != 0 ||
        pipe2(ends, O_CLOEXEC) != 0 || fcntl(ends[1], F_SETFL, O_NONBLOCK) != 0)
        return -1;
    feed->outlet = ends[0];
    feed->sink = ends[1];
    feed->awaited = (struct pollfd){.fd = feed->sink, .events = POLLOUT};
    return fcntl(feed->outlet, F_DUPFD_CLOEXEC, 0);
}

struct pollfd feed_awaits(const struct feed *feed)
{
    return feed->awaited;
}

static int bytes_waiting(int descriptor)
{
    int count = 0;
    ioctl(descriptor, FIONREAD, &count);
    return count;
}

static bool is_ready(int descriptor, short events)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = events}, 1, 0) > 0;
}

/* Moves the bytes that the run has read from the source to the kept file. Returns the length of
 * that file, or -1 with errno set. Under the lock. */
static off_t take_what_was_read(const struct feed *feed)
{
    off_t read_so_far = feed->offset - bytes_waiting(feed->outlet);
    off_t kept = lseek(feed->kept, 0, SEEK_END);
    if (read_so_far > (off_t)INPUT_LIMIT_MIB << 20) {
        errno = EFBIG;
        return -1;
    }
    /* The bytes are still there, unless another program reads the same source. */
    while (kept < read_so_far && is_ready(feed->input->source, POLLIN)) {
        off_t missing = read_so_far - kept;
        ssize_t length =
            read(feed->input->source, buffer, missing < CHUNK ? (size_t)missing : CHUNK);
        if (length <= 0)
            break;
        errno = ENOSPC; /* what a short write means */
        if (write(feed->kept, buffer, (size_t)length) != length)
            return -1;
        kept += length;
    }
    return kept;
}

/* Copies the source's first bytes to the buffer and leaves them in the source. Returns as a read
 * that does not block. */
static ssize_t peek(const struct feed *feed)
{
    int source = feed->input->source;
    if (feed->input->type == S_IFREG)
        return pread(source, buffer, sizeof buffer, lseek(source, 0, SEEK_CUR));
    if (feed->input->type == S_IFSOCK)
        return recv(source, buffer, sizeof buffer, MSG_PEEK | MSG_DONTWAIT);
    ssize_t length = tee(source, feed->copier[1], sizeof buffer, SPLICE_F_NONBLOCK);
    return length > 0 ? read(feed->copier[0], buffer, (size_t)length) : length;
}

/* Whether the source has ended, and holds nothing beyond its first `given` bytes. */
static bool ends_after(const struct input *input, off_t given)
{
    return input->type == S_IFREG ||
           (is_ready(input->source, POLLRDHUP) && bytes_waiting(input->source) <= given);
}

static void pause_for_reader(struct feed *feed)
{
    timerfd_settime(feed->timer, 0, &(struct itimerspec){.it_value.tv_nsec = feed->pause_ns}, NULL);
    if (feed->pause_ns < LONGEST_PAUSE_NS)
        feed->pause_ns *= 2;
    feed->awaited = (struct pollfd){.fd = feed->timer, .events = POLLIN};
}

static void give(struct feed *feed, const char *bytes, ssize_t length)
{
    ssize_t written = write(feed->sink, bytes, length < CHUNK ? (size_t)length : CHUNK);
    feed->offset += written > 0 ? written : 0;
    feed->pause_ns = FIRST_PAUSE_NS;
    feed->awaited = (struct pollfd){.fd = feed->sink, .events = POLLOUT};
}

static void end_input(struct feed *feed)
{
    close(feed->sink);
    feed->awaited.fd = feed->sink = -1;
}

/* The run's pipe already holds the source's first `given` bytes. */
static void give_from_source(struct feed *feed, off_t given)
{
    ssize_t length = peek(feed);
    if (length > given)
        give(feed, buffer + given, length - given);
    else if (length < 0 && errno == EAGAIN)
        feed->awaited = (struct pollfd){.fd = feed->input->source, .events = POLLIN};
    else if (length <= 0 || (given < (off_t)sizeof buffer && ends_after(feed->input, given)))
        end_input(feed);
    else
        pause_for_reader(feed);
}

static bool step_under_lock(struct feed *feed)
{
    off_t kept = take_what_was_read(feed);
    if (kept < 0 || feed->sink < 0)
        return kept >= 0;
    if (!is_ready(feed->sink, POLLOUT))
        feed->awaited = (struct pollfd){.fd = feed->sink, .events = POLLOUT};
    else if (feed->offset < kept)
        give(feed, buffer, pread(feed->kept, buffer, CHUNK, feed->offset));
    else
        give_from_source(feed, feed->offset - kept);
    return true;
}

bool feed_step(struct feed *feed)
{
    if (feed->input->kept == NULL)
        return true;
    flock(feed->kept, LOCK_EX);
    bool stepped = step_under_lock(feed);
    int error = errno;
    flock(feed->kept, LOCK_UN);
    errno = error;
    return stepped;
}

bool feed_close(struct feed *feed)
{
    if (feed->sink >= 0)
        end_input(feed);
    return feed_step(feed);
}
