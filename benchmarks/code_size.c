/* A few small routines of different kinds, whose code size benchmarks/code_size.py minimises. */

#include <stddef.h>

struct node { int key; struct node *left, *right; };

static int is_digit(char c) { return c >= '0' && c <= '9'; }

static void swap(int *a, int *b) { int t = *a; *a = *b; *b = t; }

unsigned checksum(const unsigned char *data, size_t n) {
    unsigned crc = ~0u;
    for (size_t i = 0; i < n; i++) {
        crc ^= data[i];
        for (int bit = 0; bit < 8; bit++) crc = crc & 1 ? crc >> 1 ^ 0xedb88320u : crc >> 1;
    }
    return ~crc;
}

void sort(int *a, int low, int high) {
    if (low >= high) return;
    int split = low;
    for (int i = low; i < high; i++)
        if (a[i] < a[high]) swap(&a[i], &a[split++]);
    swap(&a[split], &a[high]);
    sort(a, low, split - 1);
    sort(a, split + 1, high);
}

int height(const struct node *tree) {
    if (!tree) return 0;
    int left = height(tree->left), right = height(tree->right);
    return 1 + (left > right ? left : right);
}

long calculate(const char *text) {
    long stack[16];
    int top = 0;
    for (; *text; text++) {
        if (is_digit(*text)) {
            long value = 0;
            while (is_digit(*text)) value = 10 * value + *text++ - '0';
            if (top < 16) stack[top++] = value;
            text--;
        } else if (top > 1) {
            switch (*text) {
            case '+': top--; stack[top - 1] += stack[top]; break;
            case '-': top--; stack[top - 1] -= stack[top]; break;
            case '*': top--; stack[top - 1] *= stack[top]; break;
            case '/': top--; if (stack[top]) stack[top - 1] /= stack[top]; break;
            }
        }
    }
    return top ? stack[top - 1] : 0;
}
