/** A lock service in memory, for the tests of programs that use the client. */
@NullMarked
package com.example.zklock.testing;

import org.jspecify.annotations.NullMarked;
