#include "core/hold.h"

#include "core/options.h"
#include "journal/hold.h"
#include "journal/variables.h"
#include "platform/process.h"

#include <errno.h>
#include <unistd.h>

void hold_if_awaited(const char *folder)
{
    if (!environment_value(process_environment(), HOLD_VARIABLE))
        return;

    uint64_t id = arguments_id((const char *const *)process_arguments());
    struct sockaddr_un address = hold_address(folder, id);
    int hunt = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (hunt < 0)
        return;
    if (connect(hunt, (struct sockaddr *)&address, sizeof address) != 0) {
        close(hunt);
        return;
    }
    while (read(hunt, &(char){0}, 1) < 0 && errno == EINTR)
        continue;
    /* It has run no test, so its wrapper must not take it for passed. */
    _exit(STATUS_REFUSED);
}
