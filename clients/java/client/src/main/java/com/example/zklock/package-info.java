/** Takes, keeps and inspects zklock locks. Start with {@link com.example.zklock.LockClient}. */
@NullMarked
package com.example.zklock;

import org.jspecify.annotations.NullMarked;
