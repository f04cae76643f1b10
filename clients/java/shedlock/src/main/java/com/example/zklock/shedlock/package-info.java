/** ShedLock's locks on zklock. Start with {@link com.example.zklock.shedlock.ZklockProvider}. */
@NullMarked
package com.example.zklock.shedlock;

import org.jspecify.annotations.NullMarked;
