package client

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"example.com/zklock/internal/clock"
	"example.com/zklock/internal/endpoint"
)

// FromEnv returns a client with the settings of [ConfigFromEnv].
func FromEnv() (*Client, error) {
	cfg, err := ConfigFromEnv()
	if err != nil {
		return nil, err
	}
	return New(cfg)
}

// ConfigFromEnv reads the variables that the command line reads: ZKLOCK_URL, which is
// http://127.0.0.1:8080 by default, ZKLOCK_API_KEY, ZKLOCK_API_KEY_FILE, ZKLOCK_CA_FILE,
// ZKLOCK_CERT_FILE, ZKLOCK_KEY_FILE, ZKLOCK_RETRY_FOR and ZKLOCK_WAIT_SLICE.
func ConfigFromEnv() (cfg Config, err error) {
	cfg.URLs = strings.Split(strings.TrimRight(cmp.Or(variable("ZKLOCK_URL"), "http://127.0.0.1:8080"), ","), ",")
	cfg.APIKey = variable("ZKLOCK_API_KEY")
	if file := fileVariable("ZKLOCK_API_KEY_FILE"); cfg.APIKey == "" && file.Path != "" {
		if cfg.APIKey, err = file.ReadAPIKey(); err != nil {
			return Config{}, err
		}
	}
	ca, cert, key := fileVariable("ZKLOCK_CA_FILE"), fileVariable("ZKLOCK_CERT_FILE"), fileVariable("ZKLOCK_KEY_FILE")
	if ca.Path+cert.Path+key.Path != "" {
		if cfg.TLS, err = endpoint.LoadTLS(ca, cert, key); err != nil {
			return Config{}, err
		}
	}
	if cfg.RetryFor, err = durationVariable("ZKLOCK_RETRY_FOR"); err != nil {
		return Config{}, err
	}
	if variable("ZKLOCK_RETRY_FOR") != "" {
		cfg.RetryFor = cmp.Or(cfg.RetryFor, time.Nanosecond) // Config takes 0 for the default.
	}
	if cfg.WaitSlice, err = durationVariable("ZKLOCK_WAIT_SLICE"); err != nil {
		return Config{}, err
	}
	return cfg, nil
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func fileVariable(name string) endpoint.File {
	return endpoint.File{Setting: name, Path: variable(name)}
}

func durationVariable(name string) (time.Duration, error) {
	d, err := clock.ParseDuration(cmp.Or(variable(name), "0"))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return d, nil
}
