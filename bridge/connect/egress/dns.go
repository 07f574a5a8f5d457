package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"

	"mcpbridge/bridge/config"
)

const (
	maxLookups = 32
	// maxAnswers keeps a reply within the 512 bytes that every resolver takes.
	maxAnswers    = 8
	answerSeconds = 30
)

// ServeDNS answers questions for addresses until conn is closed.
func (p *Proxy) ServeDNS(ctx context.Context, conn net.PacketConn) {
	lookups := make(chan struct{}, maxLookups)
	for buffer := make([]byte, 1500); ; {
		n, from, err := conn.ReadFrom(buffer)
		if err != nil {
			return
		}
		var query dnsmessage.Message
		if query.Unpack(buffer[:n]) != nil || len(query.Questions) != 1 {
			continue
		}
		lookups <- struct{}{}
		go func() {
			defer func() { <-lookups }()
			if reply, err := p.answer(ctx, query).Pack(); err == nil {
				_, _ = conn.WriteTo(reply, from) // a resolver asks again
			}
		}()
	}
}

func (p *Proxy) answer(ctx context.Context, query dnsmessage.Message) *dnsmessage.Message {
	question := query.Questions[0]
	reply := &dnsmessage.Message{
		Header:    dnsmessage.Header{ID: query.ID, Response: true, RecursionDesired: query.RecursionDesired, RecursionAvailable: true},
		Questions: query.Questions,
	}
	if question.Type != dnsmessage.TypeA && question.Type != dnsmessage.TypeAAAA {
		return reply
	}
	ctx, cancel := context.WithTimeout(ctx, reachWithin)
	defer cancel()
	addresses, err := p.resolve(ctx, config.LowerHost(strings.TrimSuffix(question.Name.String(), ".")))
	if failure, ok := errors.AsType[*net.DNSError](err); ok && !failure.IsNotFound {
		reply.RCode = dnsmessage.RCodeServerFailure
	} else if len(addresses) == 0 {
		reply.RCode = dnsmessage.RCodeNameError
	}
	// Inside, every connection seems to succeed at once, so a program could not fall back from an IPv6 that the machine lacks.
	hasIPv4 := slices.ContainsFunc(addresses, netip.Addr.Is4)
	header := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: answerSeconds}
	for _, address := range addresses {
		switch {
		case len(reply.Answers) == maxAnswers:
		case question.Type == dnsmessage.TypeA && address.Is4():
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: address.As4()}})
		case question.Type == dnsmessage.TypeAAAA && !hasIPv4:
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AAAAResource{AAAA: address.As16()}})
		}
	}
	return reply
}
