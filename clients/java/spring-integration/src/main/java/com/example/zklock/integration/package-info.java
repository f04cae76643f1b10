/** Spring Integration's locks on zklock. Start with {@link com.example.zklock.integration.ZklockRegistry}. */
@NullMarked
package com.example.zklock.integration;

import org.jspecify.annotations.NullMarked;
