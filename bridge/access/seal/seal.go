// Package seal makes tokens that a client holds but can neither read nor alter.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strings"
	"time"
)

const expirySize = 8

// The ways in which a token fails to open.
var (
	ErrInvalid = errors.New("it was not made here for this use, or has been altered")
	ErrExpired = errors.New("it has expired")
)

// Sealer seals and opens tokens with one key. It is safe for concurrent use.
type Sealer struct{ aead cipher.AEAD }

// New makes a Sealer from a random secret.
func New(secret []byte) *Sealer {
	key := sha256.Sum256(secret)
	block, _ := aes.NewCipher(key[:]) // neither can fail with a key of this size
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return &Sealer{aead: aead}
}

// Seal returns a URL-safe token that opens only for the same use, until it expires. A zero time never does.
func (s *Sealer) Seal(use string, payload []byte, expires time.Time) string {
	plain := make([]byte, expirySize, expirySize+len(payload))
	if !expires.IsZero() {
		binary.BigEndian.PutUint64(plain, uint64(expires.UnixMilli()))
	}
	return base64.RawURLEncoding.EncodeToString(s.aead.Seal(nil, nil, append(plain, payload...), []byte(use)))
}

// Open returns a token's payload.
func (s *Sealer) Open(use, token string) ([]byte, error) {
	payload, _, err := s.OpenTimed(use, token)
	return payload, err
}

// OpenTimed is Open that also returns when the token expires.
func (s *Sealer) OpenTimed(use, token string) (payload []byte, expires time.Time, err error) {
	// The decoder skips line ends, which would give one token many spellings.
	sealed, err := base64.RawURLEncoding.Strict().DecodeString(token)
	if err != nil || strings.ContainsAny(token, "\r\n") {
		return nil, expires, ErrInvalid
	}
	plain, err := s.aead.Open(nil, nil, sealed, []byte(use))
	if err != nil {
		return nil, expires, ErrInvalid
	}
	if milliseconds := int64(binary.BigEndian.Uint64(plain)); milliseconds != 0 {
		expires = time.UnixMilli(milliseconds)
	}
	if !expires.IsZero() && !time.Now().Before(expires) {
		return nil, expires, ErrExpired
	}
	return plain[expirySize:], expires, nil
}
