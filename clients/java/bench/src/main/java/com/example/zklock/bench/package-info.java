/** Measures the client beside Curator. Start with {@link com.example.zklock.bench.Bench}. */
@NullMarked
package com.example.zklock.bench;

import org.jspecify.annotations.NullMarked;
