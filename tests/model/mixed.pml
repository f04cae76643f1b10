/*
 * One lock on a replica of format 2, and on a second replica that runs the released
 * engine of format 1. That engine's steps are in released.pml.
 */

#define MIXED
#include "format2.pml"
