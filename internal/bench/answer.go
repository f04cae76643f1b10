package bench

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
)

var crlf = []byte("\r\n")

// readAnswer reads a response, and leaves its body in c.answer. It also reports
// whether the connection can carry another request.
//
// Nearly every response is short and states its length. Those are read here,
// without the map of headers that net/http would build.
func (c *conn) readAnswer() (status int, keep bool, err error) {
	c.answer.Reset()
	if _, err := c.in.Peek(1); err != nil {
		return 0, false, err
	}
	arrived, _ := c.in.Peek(c.in.Buffered()) // These bytes are there already.
	if status, body, plain := parsePlainAnswer(arrived); plain {
		c.answer.Write(body)
		_, err := c.in.Discard(len(arrived))
		return status, true, err
	}
	response, err := http.ReadResponse(c.in, nil) //nolint:bodyclose // read to its end, or the connection is closed
	if err != nil {
		return 0, false, err
	}
	size, err := c.answer.ReadFrom(io.LimitReader(response.Body, maxAnswerBytes))
	return response.StatusCode, err == nil && size < maxAnswerBytes && !response.Close, err
}

// parsePlainAnswer accepts exactly one whole HTTP/1.1 response that has a known
// length and leaves the connection open.
func parsePlainAnswer(data []byte) (status int, body []byte, plain bool) {
	head, body, whole := bytes.Cut(data, []byte("\r\n\r\n"))
	statusLine, headers, _ := bytes.Cut(head, crlf)
	statusLine, current := bytes.CutPrefix(statusLine, []byte("HTTP/1.1 "))
	code, _, _ := bytes.Cut(statusLine, []byte(" "))
	status, err := strconv.Atoi(string(code))
	if !whole || !current || err != nil {
		return 0, nil, false
	}
	length := -1
	if status == http.StatusNoContent {
		length = 0
	}
	for line := range bytes.SplitSeq(headers, crlf) {
		name, value, _ := bytes.Cut(line, []byte(":"))
		switch {
		case isHeader(name, "Connection"), isHeader(name, "Transfer-Encoding"):
			return 0, nil, false
		case isHeader(name, "Content-Length"):
			if length, err = strconv.Atoi(string(bytes.TrimSpace(value))); err != nil {
				return 0, nil, false
			}
		}
	}
	return status, body, length == len(body)
}

func isHeader(name []byte, want string) bool {
	return len(name) == len(want) && bytes.EqualFold(name, []byte(want))
}

// Field returns the value of the first JSON field with this name, without its
// quotes, or "" if there is none. The value must be a number, or a string with
// no comma, brace or escape. It costs far less than decoding the whole body.
func Field(body []byte, name string) string {
	_, rest, _ := bytes.Cut(body, []byte(`"`+name+`":`))
	end := bytes.IndexAny(rest, ",}")
	if end < 0 {
		return ""
	}
	return string(bytes.Trim(rest[:end], "\" \t\r\n"))
}
