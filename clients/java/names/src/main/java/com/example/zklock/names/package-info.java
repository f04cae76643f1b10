/** Turns the names that other frameworks allow into names of locks. The adapters share it. */
@NullMarked
package com.example.zklock.names;

import org.jspecify.annotations.NullMarked;
