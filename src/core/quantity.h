/* Numbers as people type them. Each parser reads all of [text, text + length), which has no space
 * around it, and refuses what it cannot take exactly as meant. */
#ifndef GCSTRESS_CORE_QUANTITY_H
#define GCSTRESS_CORE_QUANTITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SIZE_LIMIT (UINT64_C(1) << 63)
#define FRACTION_ONE (UINT64_C(1) << 63)

/* 4096, 0x1000, 1_000_000; 010 is ten. */
bool parse_number(const char *text, size_t length, uint64_t *number);

/* A number, or 4k, 4 KiB, 1.5M, up to SIZE_LIMIT. Units are powers of 1024. */
bool parse_size(const char *text, size_t length, uint64_t *size);

/* 0.1 or 10%, from 0 to FRACTION_ONE. */
bool parse_fraction(const char *text, size_t length, uint64_t *fraction);

/* Up to 16 hexadecimal digits in either case, with or without 0x. */
bool parse_site_id(const char *text, size_t length, uint64_t *id);

/* Drops the white space around a text, and returns its new length. */
size_t trim_spaces(const char **text, size_t length);

/* Compares with a lower-case word, ignoring letter case and the locale. */
bool is_word(const char *text, size_t length, const char *word);

#endif
