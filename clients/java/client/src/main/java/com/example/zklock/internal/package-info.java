/** What lies beneath a client: clocks, threads and HTTP. It is no part of the API, and may change in any release. */
@NullMarked
package com.example.zklock.internal;

import org.jspecify.annotations.NullMarked;
