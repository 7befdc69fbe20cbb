/* Part of the portable program only. GCC's unwinder calls _dl_find_object, which is the one thing
 * in that program that glibc 2.34 lacks, to find the tables that cover an address. All of its C++
 * code is linked in, so the program's own tables are the only ones that an exception needs. */
#include <dlfcn.h>

extern char __GNU_EH_FRAME_HDR[]; /* defined by the linker */

int __wrap__dl_find_object(void *address, struct dl_find_object *found);

int __wrap__dl_find_object(void *address, struct dl_find_object *found)
{
    (void)address;
    *found = (struct dl_find_object){.dlfo_eh_frame = __GNU_EH_FRAME_HDR};
    return 0;
}
