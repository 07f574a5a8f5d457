package main

// Windows has no signal for this, so a server's background work may fall in another's turn.
func (*server) suspend() {}
func (*server) resume()  {}
