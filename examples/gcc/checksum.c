/* Passes at -O0 and fails at -O2. The bug is the program's: `checksum` reads a struct of 16-bit
   fields through a pointer to 32-bit words, which C does not allow. */
#include <stdint.h>
#include <stdio.h>

struct header {
    uint16_t length, kind;
};

__attribute__((noinline)) uint32_t resize(struct header *header, uint32_t *words, uint16_t length)
{
    uint32_t before = words[0];
    header->length = length;
    return words[0] - before; /* the change in the checksum */
}

int main(int argc, char **argv)
{
    static _Alignas(uint32_t) struct header header = {100, 7};
    if (resize(&header, (uint32_t *)&header, 200 + argc) == 0) {
        puts("the checksum did not change");
        return 1;
    }
    return 0;
}
