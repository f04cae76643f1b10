package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

const (
	lockRoute      = "/locks/{name}"
	historyRoute   = "/history/{name}"
	maxAnswerBytes = 64 << 20
)

// ContractError is a response that openapi.yaml does not allow. Any other
// error from a Caller means that no answer came.
type ContractError struct {
	Answer Answer
	Cause  error
}

func (e *ContractError) Error() string {
	return fmt.Sprintf("%v: this breaks openapi.yaml: %v", e.Answer, e.Cause)
}

func (e *ContractError) Unwrap() error { return e.Cause }

var loadSpec = sync.OnceValues(func() (*openapi3.T, error) {
	root, err := checkoutRoot()
	if err != nil {
		return nil, err
	}
	spec, err := openapi3.NewLoader().LoadFromFile(filepath.Join(root, "openapi.yaml"))
	if err != nil {
		return nil, err
	}
	if spec.Components == nil || spec.Components.Schemas["Problem"] == nil {
		return nil, errors.New("openapi.yaml has no schema named Problem")
	}
	return spec, spec.Validate(context.Background())
})

// Caller sends requests to one replica, with no renewal and no retry of its
// own, and checks every response against openapi.yaml.
type Caller struct {
	base   string
	spec   *openapi3.T
	client *http.Client

	unchecked bool
}

// NewCaller makes a Caller for the replica at host:port.
func NewCaller(addr string) (*Caller, error) {
	spec, err := loadSpec()
	if err != nil {
		return nil, fmt.Errorf("loading openapi.yaml: %w", err)
	}
	return &Caller{base: "http://" + addr, spec: spec, client: &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: 5 * time.Second},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// BaseURL is where the requests go, without a slash at the end.
func (c *Caller) BaseURL() string { return c.base }

// Unchecked returns a Caller for a benchmark's load. It does not spend time on
// openapi.yaml, and keeps thousands of connections open.
func (c *Caller) Unchecked() *Caller {
	client := *c.client
	client.Transport = &http.Transport{MaxIdleConnsPerHost: 10_000, IdleConnTimeout: 5 * time.Second}
	return &Caller{base: c.base, client: &client, unchecked: true}
}

// Exchange is Do, but leaves the answer's body neither checked nor decoded.
func (c *Caller) Exchange(ctx context.Context, r Request) (Answer, error) {
	answer, _, err := c.exchange(ctx, r)
	return answer, err
}

func (c *Caller) exchange(ctx context.Context, r Request) (Answer, *http.Request, error) {
	answer := Answer{Request: r, Sent: time.Now()}
	request, err := http.NewRequestWithContext(ctx, r.Method, c.base+r.Target, strings.NewReader(r.Body))
	if err != nil {
		return answer, nil, err
	}
	// net/http may silently repeat a request that has an Idempotency-Key, but it
	// knows that header only in this spelling.
	for name, values := range r.Header {
		if name == "Idempotency-Key" {
			name = "idempotency-key"
		}
		request.Header[name] = values
	}
	response, err := c.client.Do(request)
	if err != nil {
		return answer, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if answer.Body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)); err != nil {
		return answer, nil, fmt.Errorf("%v: reading the answer: %w", r, err)
	}
	answer.Answered = time.Now()
	answer.Status = response.StatusCode
	answer.Header = response.Header
	return answer, request, nil
}

// Do sends a request. It hangs up when ctx ends.
func (c *Caller) Do(ctx context.Context, r Request) (Answer, error) {
	answer, request, err := c.exchange(ctx, r)
	if err != nil {
		return answer, err
	}
	route := request.URL.Path
	if strings.HasPrefix(route, "/locks/") {
		route = lockRoute
	} else if strings.HasPrefix(route, "/history/") {
		route = historyRoute
	}
	if err := errors.Join(c.validate(request, route, answer), answer.decode(route)); err != nil {
		return answer, &ContractError{Answer: answer, Cause: err}
	}
	return answer, nil
}

func (c *Caller) validate(request *http.Request, route string, answer Answer) error {
	if c.unchecked {
		return nil
	}
	item := c.spec.Paths.Value(route)
	if item == nil {
		return c.validateRefusal(answer, http.StatusNotFound)
	}
	operation := item.GetOperation(request.Method)
	if operation == nil {
		return c.validateRefusal(answer, http.StatusMethodNotAllowed)
	}
	return openapi3filter.ValidateResponse(request.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{
			Request: request,
			Route:   &routers.Route{Spec: c.spec, Path: route, PathItem: item, Method: request.Method, Operation: operation},
		},
		Status:  answer.Status,
		Header:  answer.Header,
		Body:    io.NopCloser(bytes.NewReader(answer.Body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
}

// validateRefusal checks the answer to a request that the spec has no place for.
func (c *Caller) validateRefusal(answer Answer, status int) error {
	if answer.Status != status || !strings.HasPrefix(answer.Header.Get("Content-Type"), "application/problem+json") {
		return fmt.Errorf("there is no such operation, so the answer must be a %d in application/problem+json", status)
	}
	var body any
	if err := json.Unmarshal(answer.Body, &body); err != nil {
		return err
	}
	return c.spec.Components.Schemas["Problem"].Value.VisitJSON(body)
}

// WaitFor returns once a GET of the path answers 200.
func (c *Caller) WaitFor(ctx context.Context, path string) error {
	return Poll(ctx, func() error {
		answer, err := c.Do(ctx, Get(path))
		if err == nil && answer.Status != http.StatusOK {
			return errors.New(answer.String())
		}
		return err
	})
}
