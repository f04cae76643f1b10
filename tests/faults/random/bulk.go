package random

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/zklock/tests/faults/checker"
	"example.com/zklock/tests/harness"
)

// bulkResult is what a single renewal would have got.
type bulkResult struct {
	Status int     `json:"status"`
	TTL    float64 `json:"ttl_seconds"`
}

// renewInBulk sends renewals in one request, and records each as a call of its own.
func (g *gateway) renewInBulk(renewals []checker.Op) {
	ctx, cancel := context.WithTimeout(context.Background(), fullPatience)
	defer cancel()
	sent := g.log.now()
	answer, err := g.replica.Do(ctx, bulkRequest(renewals))
	done := g.log.now()
	if _, broken := errors.AsType[*harness.ContractError](err); broken {
		g.log.fail(err)
	}
	results, err := bulkResults(answer, len(renewals))
	g.log.fail(err)
	for i, op := range renewals {
		op.Replica = g.index
		op.Sent = sent
		op.Done = done
		op.Status = results[i].Status
		op.Lasts = seconds(results[i].TTL)
		g.log.add(op)
		if op.Status == http.StatusOK {
			g.log.worked(renewedInBulk)
		}
	}
}

func bulkRequest(renewals []checker.Op) harness.Request {
	var leases []string
	for _, op := range renewals {
		leases = append(leases, fmt.Sprintf(`{"name":%q,"token":%d}`, op.Name, op.Token))
	}
	return harness.Request{Method: http.MethodPost, Target: "/locks", Body: `{"leases":[` + strings.Join(leases, ",") + `]}`}
}

// bulkResults returns one for each renewal, even with an error. They all share the
// status of a request that failed.
func bulkResults(answer harness.Answer, count int) ([]bulkResult, error) {
	if answer.Status != http.StatusOK {
		return slices.Repeat([]bulkResult{{Status: answer.Status}}, count), nil
	}
	var body struct {
		Results []bulkResult `json:"results"`
	}
	if err := json.Unmarshal(answer.Body, &body); err != nil || len(body.Results) != count {
		return make([]bulkResult, count), errors.Join(fmt.Errorf("%d results are needed: %v", count, answer), err)
	}
	return body.Results, nil
}
