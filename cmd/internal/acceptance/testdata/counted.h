/* The programs print the calls that they made, as lines of "caller callee count". */
#include <stdio.h>
#define COUNTED __attribute__((noipa))
