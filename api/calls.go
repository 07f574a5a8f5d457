package api

import "net/http"

// CallDocument is the state of a call.
type CallDocument struct {
	ID       string         `json:"id" validate:"required"`
	Tool     string         `json:"tool" validate:"required"`
	Status   string         `json:"status" validate:"required" enums:"running,completed,failed,cancelled"`
	Progress map[string]any `json:"progress" extensions:"x-nullable"`
	Result   map[string]any `json:"result" extensions:"x-nullable"`
	// A problem document.
	Error map[string]any `json:"error" extensions:"x-nullable"`
} // @name Call

// getCall gives a call that reported to an event stream.
//
//	@Summary		Get a call
//	@Description	This is where an event's `result_url` leads.
//	@ID				bridge:getCall
//	@Tags			Events
//	@Security		BearerAuth
//	@Produce		json
//	@Param			id	path		string	true	"The call's id"
//	@Success		200	{object}	CallDocument
//	@Failure		404	{object}	Problem
//	@Router			/calls/{id} [get]
func (s *Server) getCall(r *request) error {
	call, err := s.gateway.Calls.Find(r.caller.Principal.ID, r.param("id"))
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, call.Document())
}
