package stripesim

import (
	"crypto/sha256"
	"net/http"
	"sync"
	"time"
)

const keyLifetime = 24 * time.Hour

// A keyring remembers what each Idempotency-Key was answered.
type keyring struct {
	mu    sync.Mutex
	saved map[string]map[string]*savedCall // by receiver, then key
}

type savedCall struct {
	request [sha256.Size]byte
	at      time.Time
	reply   reply // zero while the call runs
}

// ExpireKeys puts these idempotency keys past their 24 hours; with none given, all so far.
func (s *Sim) ExpireKeys(keys ...string) {
	s.keys.mu.Lock()
	defer s.keys.mu.Unlock()
	for _, saved := range s.keys.saved {
		if len(keys) == 0 {
			clear(saved)
		}
		for _, key := range keys {
			delete(saved, key)
		}
	}
}

// once runs a call unless its key has been used, and then answers as Stripe does.
func (k *keyring) once(receiver, key, request string, now time.Time, run func() reply) reply {
	if key == "" {
		return run()
	}
	if len(key) > 255 {
		return invalid("", "An Idempotency-Key can have up to 255 characters.").reply()
	}
	call := &savedCall{request: sha256.Sum256([]byte(request)), at: now}
	if earlier, used := k.claim(receiver, key, call); used {
		switch {
		case earlier.request != call.request:
			e := invalid("", "The idempotency key '%s' was first used with other parameters, or on another endpoint.", key)
			e.Type = "idempotency_error"
			return e.reply()
		case earlier.reply.status == 0:
			return refusal(http.StatusConflict, "Another request with the idempotency key '%s' is in progress.", key).coded("idempotency_key_in_use").reply()
		}
		earlier.reply.replayed = true
		return earlier.reply
	}

	answer := run()
	k.mu.Lock()
	defer k.mu.Unlock()
	call.reply = answer
	if answer.unsaved && k.saved[receiver][key] == call {
		delete(k.saved[receiver], key)
	}
	return answer
}

func (k *keyring) claim(receiver, key string, call *savedCall) (earlier savedCall, used bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if old := k.saved[receiver][key]; old != nil && call.at.Sub(old.at) < keyLifetime {
		return *old, true
	}
	if k.saved == nil {
		k.saved = map[string]map[string]*savedCall{}
	}
	if k.saved[receiver] == nil {
		k.saved[receiver] = map[string]*savedCall{}
	}
	k.saved[receiver][key] = call
	return savedCall{}, false
}
