/* In each scene a thread makes a system call, and the main thread passes points until it is done.
 */
#include "scenes.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { WAIT_MS = 150, TOTAL = 3 << 20, PIECE = 1 << 16 };

static atomic_bool finished;
static int ends[2];
static unsigned char *bytes;

static void *call_then_finish(void *call)
{
    void *volatile held = malloc(77);

    ((void (*)(void))call)();
    free(held);
    finished = true;
    return NULL;
}

/* A timeout that each marking started again would never end. */
static void stop_repeatedly(void (*call)(void), void (*meanwhile)(pthread_t thread))
{
    pthread_t thread = start(call_then_finish, (void *)call);

    while (!finished) {
        points(1);
        if (meanwhile != NULL)
            meanwhile(thread);
        usleep(1000);
    }
    pthread_join(thread, NULL);
}

static void wait_in_each_way(void)
{
    struct timespec time = {0, WAIT_MS * 1000000L};
    struct timeval timeout = {0, WAIT_MS * 1000L};
    struct epoll_event event;
    sigset_t set;
    char byte;

    CHECK(epoll_wait(epoll_create1(0), &event, 1, WAIT_MS) == 0);
    sigemptyset(&set), sigaddset(&set, SIGUSR2);
    CHECK(sigtimedwait(&set, NULL, &time) == -1 && errno == EAGAIN);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    CHECK(read(ends[0], &byte, 1) == -1 && errno == EAGAIN);
    CHECK(nanosleep(&time, NULL) == 0 && poll(NULL, 0, WAIT_MS) == 0);
}

static void timeouts(void)
{
    stop_repeatedly(wait_in_each_way, NULL);
}

static void write_in_each_way(void)
{
    struct iovec pieces[] = {
        {bytes, 1000}, {bytes + 1000, MIB}, {bytes + 1000 + MIB, 2 * MIB - 1000}};

    CHECK(write(ends[1], bytes, TOTAL) == TOTAL);
    CHECK(send(ends[1], bytes, TOTAL, 0) == TOTAL);
    CHECK(writev(ends[1], pieces, 3) == TOTAL);
    CHECK(sendmsg(ends[1], &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 3}, 0) == TOTAL);
    CHECK(pieces[1].iov_base == bytes + 1000 && pieces[1].iov_len == MIB);
}

static void read_a_piece(pthread_t writer)
{
    static unsigned char piece[4 * PIECE];
    static size_t done;
    ssize_t count = recv(ends[0], piece, sizeof piece, MSG_DONTWAIT);

    (void)writer;
    for (ssize_t i = 0; i < count; i++)
        CHECK(piece[i] == bytes[done++ % TOTAL]);
}

static void make_bytes(void)
{
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && (bytes = malloc(TOTAL)));
    for (size_t i = 0; i < TOTAL; i++)
        bytes[i] = (unsigned char)(i % 251);
}

static void long_writes(void)
{
    make_bytes();
    stop_repeatedly(write_in_each_way, read_a_piece);
}

static void read_it_all(void)
{
    static unsigned char all[10 * PIECE];

    CHECK(recv(ends[0], all, sizeof all, MSG_WAITALL) == sizeof all);
    CHECK(memcmp(all, bytes, sizeof all) == 0);
}

static void write_a_piece(pthread_t reader)
{
    static size_t done;

    (void)reader;
    if (done < 10 * (size_t)PIECE)
        done += (size_t)write(ends[1], bytes + done, PIECE);
}

static void long_read(void)
{
    make_bytes();
    stop_repeatedly(read_it_all, write_a_piece);
}

static atomic_int turns_taken;

static void take_turn(pthread_t thread)
{
    (void)thread;
    turns_taken++;
}

static void read_random_bytes(void)
{
    int device = open("/dev/urandom", O_RDONLY);

    while (turns_taken < 10)
        CHECK(read(device, bytes, TOTAL) == TOTAL &&
              syscall(SYS_getrandom, bytes, TOTAL, 0) == TOTAL);
}

static void long_random_reads(void)
{
    make_bytes();
    stop_repeatedly(read_random_bytes, take_turn);
}

static void close_watched_files(void)
{
    int poller = epoll_create1(0);

    while (turns_taken < 100) {
        struct epoll_event event = {EPOLLIN};
        int ready = eventfd(1, 0);

        CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, ready, &event) == 0 && close(ready) == 0);
        CHECK(epoll_wait(poller, &event, 1, 0) == 0);
    }
}

static void closed_file_is_gone_at_once(void)
{
    stop_repeatedly(close_watched_files, take_turn);
}

static atomic_int received;

static void count_signal(int number)
{
    (void)number;
    received++;
}

static void wait_for_a_signal(void)
{
    struct epoll_event event;

    CHECK(epoll_wait(epoll_create1(0), &event, 1, -1) == -1 && errno == EINTR && received > 0);
}

static void signal_now_and_then(pthread_t thread)
{
    static int turns;

    if (++turns % 20 == 0)
        pthread_kill(thread, SIGRTMIN);
}

static void own_signal_interrupts(void)
{
    signal(SIGRTMIN, count_signal);
    stop_repeatedly(wait_for_a_signal, signal_now_and_then);
}

static void raise_many(void)
{
    for (int i = 0; i < 20000; i++)
        raise(SIGRTMIN);
    CHECK(received == 20000);
}

static void no_signal_is_lost(void)
{
    signal(SIGRTMIN, count_signal);
    stop_repeatedly(raise_many, NULL);
}

static void note_finished(void *unused)
{
    (void)unused;
    finished = true;
}

static void wait_for_ever(void)
{
    struct epoll_event event;

    pthread_cleanup_push(note_finished, NULL);
    CHECK(epoll_wait(epoll_create1(0), &event, 1, -1) > 0);
    pthread_cleanup_pop(0);
}

static void cancel_later(pthread_t thread)
{
    static int turns;

    if (++turns == 20)
        pthread_cancel(thread);
}

/* Built with -fexceptions, so the handler runs only if the stack can be unwound. */
static void cancellation(void)
{
    stop_repeatedly(wait_for_ever, cancel_later);
}

PLAY(SCENE(timeouts), SCENE(long_writes), SCENE(long_read), SCENE(long_random_reads),
     SCENE(closed_file_is_gone_at_once), SCENE(own_signal_interrupts), SCENE(no_signal_is_lost),
     SCENE(cancellation))
