/* Numbers written for people. */
#ifndef CLI_PHRASES_H
#define CLI_PHRASES_H

#include <stddef.h>
#include <stdint.h>

/** A short text returned by value, for use as an argument: `printf("%s", cli_bytes(size).text)`. */
typedef struct cli_phrase {
    char text[32];
} cli_phrase;

cli_phrase cli_grouped(uint64_t count);  /**< 1,115,394 */
cli_phrase cli_bytes(size_t bytes);      /**< 12.3 MB */
cli_phrase cli_duration(double seconds); /**< 4.2 s, or 3 min 05 s */

#endif
