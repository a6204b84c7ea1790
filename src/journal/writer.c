#include "journal/writer.h"

#include "journal/file.h"
#include "journal/variables.h"
#include "platform/lock.h"
#include "platform/message.h"
#include "platform/pages.h"
#include "platform/process.h"
#include "platform/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COMMAND_LIMIT = 128 << 10 };

static struct journal_header private_header;
struct journal_header *journal = &private_header;
unsigned journal_generation;
bool journal_on_disk;

static struct lock append_lock, notes_lock;
static const char *folder;
static enum folder_use folder_use;
static struct journal_command *command; /* a private copy, for forked children */

static void warn(const char *trouble, const char *outcome)
{
    char buffer[512];
    struct text line = TEXT_IN(buffer);

    /* The command has ended and removed its folder. A process that outlives it need not
     * complain. */
    if (folder_use != FOLDER_MADE_ON_NEED && errno == ENOENT)
        return;
    text_add(&line, trouble);
    text_add_escaped(&line, folder, 256);
    text_add(&line, ": ");
    text_add_error(&line, errno);
    text_add(&line, outcome);
    message_write(buffer);
}

bool journal_has_room(size_t size)
{
    return journal_on_disk && !journal_has_flag(JOURNAL_CANNOT_GROW) &&
           ROUND_UP(size, JOURNAL_ALIGNMENT) <= JOURNAL_LIMIT - journal->used;
}

static struct journal_record *append(size_t size)
{
    if (!journal_has_room(size))
        return NULL;
    if (!file_extend_to(journal->used + size)) {
        /* A signal handler's fork may have set it meanwhile. */
        if (!journal_has_flag(JOURNAL_CANNOT_GROW))
            warn("the journal cannot grow in ", "; it will be incomplete");
        journal_set_flag(JOURNAL_CANNOT_GROW, true);
        return NULL;
    }

    struct journal_record *record = file_at(journal->used);
    record->size = (uint32_t)size;
    /* The release is for a reader in another process. */
    __atomic_store_n(&journal->used, journal->used + size, __ATOMIC_RELEASE);
    return record;
}

void *journal_add_on_disk(size_t size)
{
    int saved = errno;

    lock_take(&append_lock);

    struct journal_record *record = append(ROUND_UP(size, JOURNAL_ALIGNMENT));
    lock_release(&append_lock);
    errno = saved;
    return record;
}

void *journal_add_in_memory(size_t size)
{
    struct journal_record *record = pages_carve(size);

    if (journal_on_disk)
        __atomic_fetch_add(&journal->records_lost, 1, __ATOMIC_RELAXED);
    if (record)
        record->size = (uint32_t)ROUND_UP(size, JOURNAL_ALIGNMENT);
    return record;
}

void *journal_add(size_t size)
{
    void *record = journal_add_on_disk(size);

    return record ? record : journal_add_in_memory(size);
}

void journal_commit(struct journal_record *record, uint32_t type)
{
    /* The release is for a reader in another process. */
    __atomic_store_n(&record->type, type, __ATOMIC_RELEASE);
}

journal_ref journal_ref_of(const void *record)
{
    return (journal_ref)file_offset_of(record);
}

journal_ref journal_text(const char *bytes, size_t length)
{
    struct journal_text *text = journal_add_on_disk(sizeof *text + length + 1);

    if (!text)
        return 0;
    memcpy(text->text, bytes, length);
    journal_commit(&text->record, JOURNAL_TEXT);
    return journal_ref_of(text);
}

void journal_set_flag(enum journal_flag flag, bool on)
{
    if (on)
        __atomic_fetch_or(&journal->flags, (uint32_t)flag, __ATOMIC_RELAXED);
    else
        __atomic_fetch_and(&journal->flags, ~(uint32_t)flag, __ATOMIC_RELAXED);
}

void journal_name_collector(const char *name)
{
    if (!journal_has_flag(JOURNAL_CALLBACK))
        strncpy(journal->collector, name, sizeof journal->collector - 1);
}

void journal_name_callback(void)
{
    journal_name_collector("callback");
    journal_set_flag(JOURNAL_CALLBACK, true);
}

void journal_note(const char *note)
{
    lock_take(&notes_lock);

    size_t used = strlen(journal->notes), length = strlen(note);
    if (!strstr(journal->notes, note) && used + length + sizeof "\n" <= sizeof journal->notes) {
        memcpy(journal->notes + used, note, length + 1);
        journal->notes[used + length] = '\n';
    }
    lock_release(&notes_lock);
}

void journal_note_naming(const char *before, const char *name, const char *after)
{
    char buffer[384];
    struct text note = TEXT_IN(buffer);

    text_add(&note, before);
    text_add_escaped(&note, name, 128);
    text_add(&note, after);
    journal_note(buffer);
}

/* Copies the working folder and the arguments, before the program can overwrite them. */
static struct journal_command *copy_command(void)
{
    struct journal_command *copy = pages_map(COMMAND_LIMIT);

    if (!copy)
        return NULL;
    process_folder(copy->strings, PATH_MAX);

    size_t used = sizeof *copy + strlen(copy->strings) + 1;
    for (char **argument = process_arguments(); *argument && !copy->cut; argument++) {
        size_t length = strlen(*argument), room = COMMAND_LIMIT - used;

        copy->cut = length + 1 >= room;
        length = copy->cut ? room - 1 : length;
        memcpy((char *)copy + used, *argument, length);
        used += length + 1;
        copy->count++;
    }
    copy->record.size = (uint32_t)ROUND_UP(used, JOURNAL_ALIGNMENT);
    return copy;
}

/* Moves private_header into a new file. */
static void open_file(void)
{
    private_header.used = sizeof private_header;
    private_header.parent = getppid();
    private_header.started_ns = process_time_ns();

    struct journal_header *header = file_create(folder, folder_use);
    if (!header) {
        warn("cannot keep a journal in ", "; going on without one");
        return;
    }
    journal = memcpy(header, &private_header, sizeof *header);
    journal_on_disk = true;

    struct journal_command *record = journal_add_on_disk(command->record.size);
    if (record) {
        memcpy(record, command, command->record.size);
        journal_commit(&record->record, JOURNAL_COMMAND);
    }
}

/* Makes the path absolute now, because the program may change its working folder. */
static const char *absolute(const char *path, const char *working_folder)
{
    size_t size = strlen(working_folder) + strlen(path) + sizeof "/";
    char *buffer = path[0] == '/' || !working_folder[0] ? NULL : pages_carve(size);

    if (!buffer)
        return path;

    struct text text = text_in(buffer, size);
    text_add(&text, working_folder);
    text_add(&text, "/");
    text_add(&text, path);
    return buffer;
}

/* The number in JOURNAL_RUN_VARIABLE, or 0 if this process keeps its journal in another folder than
 * the command's. */
static uint32_t run_number(void)
{
    const char *at = environment_value(process_environment(), JOURNAL_RUN_VARIABLE);
    uint32_t number = 0;

    for (; at && *at >= '0' && *at <= '9'; at++)
        number = number * 10 + (uint32_t)(*at - '0');
    return at && *at == ' ' && strcmp(at + 1, folder) == 0 ? number : 0;
}

static bool is_folder_of_hunt(void)
{
    struct stat status;

    return environment_value(process_environment(), HUNTING_VARIABLE) &&
           stat(folder, &status) == 0 && (status.st_mode & ALLPERMS) == JOURNAL_SHARED_FOLDER;
}

void journal_start(const char *wanted_folder)
{
    journal_generation++;
    private_header.pid = getpid();
    if (!wanted_folder || !(command = copy_command()))
        return;
    folder = absolute(wanted_folder, command->strings);
    memcpy(private_header.magic, JOURNAL_MAGIC, sizeof private_header.magic);
    private_header.format = JOURNAL_FORMAT;
    private_header.run = run_number();
    if (is_folder_of_hunt())
        folder_use = FOLDER_OF_HUNT;
    else if (private_header.run != 0)
        folder_use = FOLDER_OF_RUN;
    open_file();
}

void journal_stop_sharing(void)
{
    if (journal_on_disk && file_stop_sharing())
        journal_set_flag(JOURNAL_CANNOT_GROW, true);
}

void journal_forked(void)
{
    bool had_file = journal_on_disk;

    /* A child that cannot write to the folder will have no journal, so it says so in its
     * parent's. */
    if (folder_use == FOLDER_OF_HUNT && faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) != 0)
        journal_set_flag(JOURNAL_LOST_CHILD, true);
    private_header = *journal;
    journal = &private_header;
    journal_on_disk = false;
    journal_generation++;
    append_lock = notes_lock = (struct lock){LOCK_FREE};
    file_detach();

    journal->pid = getpid();
    journal->events = journal->fallback_collections = journal->records_lost = 0;
    journal->exit_status = 0;
    journal->traits = 0;
    journal_set_flag(JOURNAL_EXITED | JOURNAL_CANNOT_GROW | JOURNAL_LOST_CHILD, false);
    journal_set_flag(JOURNAL_FORKED, true);
    if (had_file)
        open_file();
}
