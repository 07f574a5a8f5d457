package files

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"path"
	"strconv"

	"mcpbridge/bridge/wire/fault"
)

const (
	digestLength = 12
	// maxEditedCopies bounds the copies of one file that tools have edited since it was stored.
	maxEditedCopies = 1000
)

// StoreOnce stores a file in a folder that is named after its content, beside where its name points.
// It replaces nothing, and stores nothing if that file is still there as it came.
func (f Folder) StoreOnce(ctx context.Context, name string, content io.Reader) (File, error) {
	upload, digest := f.Begin(), sha256.New()
	defer upload.Close()
	limit := int64(f.store.limits.MaxSize) + 1
	unread := &io.LimitedReader{R: io.TeeReader(content, digest), N: limit}
	noRoom := upload.Add(ctx, name, unread)
	if noRoom != nil && !fault.Is(noRoom, fault.TooLarge) {
		return File{}, noRoom
	}
	if _, err := io.Copy(io.Discard, unread); err != nil { // a file that is there already needs no room
		return File{}, cmp.Or(noRoom, err)
	}
	if ctx.Err() != nil { // a deleted user's folder must not come back
		return File{}, context.Cause(ctx)
	}
	sum := digest.Sum(nil)
	for copies := range maxEditedCopies {
		dir := hex.EncodeToString(sum)[:digestLength]
		if copies > 0 {
			dir += "-" + strconv.Itoa(copies+1)
		}
		candidate := path.Join(path.Dir(name), dir, path.Base(name))
		if err := checkName(candidate); err != nil {
			return File{}, err
		}
		isFree := f.usageAt(candidate).entries == 0
		if isFree && noRoom != nil {
			return File{}, noRoom
		}
		if isFree {
			return upload.commitAs(ctx, candidate)
		}
		if stored, isSame := f.holds(candidate, limit-unread.N, sum); isSame {
			return stored, nil
		}
	}
	return File{}, fault.New(fault.Conflict, "your folder has %d edited copies of %.200q: delete some", maxEditedCopies, name)
}

func (u *Upload) commitAs(ctx context.Context, name string) (File, error) {
	if err := u.folder.checkHarmless(name); err != nil {
		return File{}, err
	}
	u.staged[0].name = name
	stored, err := u.Commit(ctx)
	if err != nil {
		return File{}, err
	}
	return stored[0], nil
}

func (f Folder) holds(name string, size int64, sum []byte) (_ File, isSame bool) {
	opened, file, err := f.Open(name)
	if err != nil {
		return File{}, false
	}
	defer func() { _ = opened.Close() }()
	if file.Size != size {
		return File{}, false
	}
	digest := sha256.New()
	_, err = io.CopyN(digest, opened, size)
	return file, err == nil && bytes.Equal(digest.Sum(nil), sum)
}
