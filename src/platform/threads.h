/* This process's threads, as the kernel knows them. These may change errno. */
#ifndef GCSTRESS_PLATFORM_THREADS_H
#define GCSTRESS_PLATFORM_THREADS_H

#include <stdbool.h>

enum { THREAD_NAME_SIZE = 16 };

int thread_id(void);
bool thread_exists(int id);
bool thread_own_name(char name[THREAD_NAME_SIZE]);
bool thread_name(int id, char name[THREAD_NAME_SIZE]);

#endif
