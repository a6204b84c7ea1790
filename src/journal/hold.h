/* How a hunt holds a test runner at its start, so that the wrapper around it stays as it is.
 *
 * With HOLD_VARIABLE set, each process tries to connect to an address that is made of its
 * arguments. The hunt listens at the runner's address only. Once it hangs up, the runner exits. */
#ifndef GCSTRESS_JOURNAL_HOLD_H
#define GCSTRESS_JOURNAL_HOLD_H

#include "platform/map.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* `arguments` ends in NULL. */
static inline uint64_t arguments_id(const char *const *arguments)
{
    uint64_t id = 0;

    for (; *arguments; arguments++)
        id = hash_string(id, *arguments);
    return id;
}

/* It is abstract, since the path of the run's journals may be too long for a socket. */
static inline struct sockaddr_un hold_address(const char *journals, uint64_t arguments)
{
    struct sockaddr_un address = {AF_UNIX, ""};
    uint64_t name = hash_string(arguments, journals);

    memcpy(address.sun_path + 1, &name, sizeof name);
    return address;
}

#endif
