/* Passes at -O0 and fails at -O2. The bug is the program's: it uses a struct of 16-bit fields
   through a pointer to 32-bit words, which C does not allow. */
#include <stdint.h>
#include <stdio.h>

struct header {
    uint16_t length, kind;
};

/* Set the length, and return the change in the checksum. */
__attribute__((noinline)) uint32_t resize(struct header *header, uint32_t *words, uint16_t length)
{
    uint32_t before = words[0];
    header->length = length;
    return words[0] - before;
}

/* Return the kind in a received word, and wipe the buffer. */
__attribute__((noinline)) uint16_t kind_of(struct header *header, uint32_t *words, uint32_t word)
{
    words[0] = word;
    uint16_t kind = header->kind;
    words[0] = 0;
    return kind;
}

int main(int argc, char **argv)
{
    static _Alignas(uint32_t) struct header header = {100, 7};
    uint32_t *words = (uint32_t *)&header;
    if (resize(&header, words, 200 + argc) == 0 || kind_of(&header, words, 0x00090009) != 9) {
        puts("the header is wrong");
        return 1;
    }
    return 0;
}
