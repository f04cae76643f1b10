// The API's answers, as openapi.yaml describes them. A token too long for a number is a string.

/**
 * @typedef {{token: number|string, mode: string, owner: string, principal: string, metadata: Record<string, string>,
 *   ttl_seconds: number, acquired_at: string, renewed_at: string, expires_at: string, max_holders?: number, slot?: number,
 *   names?: string[], revoked?: boolean, finished?: boolean, block_on?: string}} Holder
 * @typedef {{token: number|string, mode: string, owner: string, principal: string, reason: string, acquired_at: string,
 *   end?: string, ended_at?: string, ended_by?: string, end_reason?: string,
 *   cleared_at?: string, cleared_by?: string, clear_reason?: string}} Hold
 * @typedef {{mode: string, owner: string, since: string, priority?: number}} Waiter
 * @typedef {{name: string, holders: Holder[], holder_count: number, waiters: Waiter[], waiter_count: number, blocked_by?: Hold}} Lock
 * @typedef {{locks: Lock[], next_cursor?: string}} LockPage
 * @typedef {{holds: Hold[], next_cursor?: string}} HistoryPage
 * @typedef {{principal?: string, leases: number, waiters: number, bytes: number, history_bytes: number, share?: number}} Use
 * @typedef {{principals: Use[], total: Use, max_bytes: number, max_waiters: number}} Usage
 * @typedef {{principal: string, role: "read"|"lock"|"admin", prefixes?: string[]}} Access
 */
