/* Tables with an entry for each value of a byte, which the compiler works out. */
#ifndef LKS_KERNEL_BYTE_TABLE_H
#define LKS_KERNEL_BYTE_TABLE_H

#define BYTES_4(OF, at) OF(at), OF((at) + 1), OF((at) + 2), OF((at) + 3)
#define BYTES_16(OF, at) \
    BYTES_4(OF, at), BYTES_4(OF, (at) + 4), BYTES_4(OF, (at) + 8), BYTES_4(OF, (at) + 12)
#define BYTES_64(OF, at) \
    BYTES_16(OF, at), BYTES_16(OF, (at) + 16), BYTES_16(OF, (at) + 32), BYTES_16(OF, (at) + 48)

/* OF(0), OF(1), and so on to OF(255). */
#define EACH_BYTE(OF) BYTES_64(OF, 0), BYTES_64(OF, 64), BYTES_64(OF, 128), BYTES_64(OF, 192)

#endif
