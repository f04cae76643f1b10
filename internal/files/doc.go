// Package files says how many descriptors the process may open.
package files
