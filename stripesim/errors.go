package stripesim

import (
	"fmt"
	"net/http"
)

// An apiError is one of Stripe's error bodies.
type apiError struct {
	Type        string `json:"type"`
	Code        string `json:"code,omitempty"`
	DeclineCode string `json:"decline_code,omitempty"`
	Param       string `json:"param,omitempty"`
	Message     string `json:"message"`

	status  int
	unknown bool // our gap, not the caller's mistake
}

func (e *apiError) Error() string { return e.Message }

func (e *apiError) coded(code string) *apiError {
	e.Code = code
	return e
}

func (e *apiError) reply() reply {
	return reply{status: e.status, body: encode(fields{"error": e}, "")}
}

func refusal(status int, format string, args ...any) *apiError {
	return &apiError{status: status, Type: "invalid_request_error", Message: fmt.Sprintf(format, args...)}
}

func invalid(param, format string, args ...any) *apiError {
	e := refusal(http.StatusBadRequest, format, args...)
	e.Param = param
	return e
}

func missing(param string) *apiError {
	return invalid(param, "Missing required param: %s.", param).coded("parameter_missing")
}

func unsupported(param string) *apiError {
	e := invalid(param, "Received unknown parameter: %s. The simulator does not support it.", param)
	e.unknown = true
	return e.coded("parameter_unknown")
}

// noSuch is a 404 for the id in a path, and a 400 for one in a parameter.
func noSuch(k *kind, id, param string) *apiError {
	e := invalid(param, "No such %s: '%s'", k.name, id).coded("resource_missing")
	if param == "id" {
		e.status = http.StatusNotFound
	}
	return e
}

func cardDeclined() *apiError {
	return &apiError{
		status: http.StatusPaymentRequired, Type: "card_error", Code: "card_declined",
		DeclineCode: "generic_decline", Message: "Your card was declined.",
	}
}
