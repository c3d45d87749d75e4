package server

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/hstage/hstage/pkg/hetzner"
)

// UserDataLabel holds a salt and a hash of the user data that a server was made with, which cannot be read back.
const UserDataLabel = hetzner.OwnPrefix + "user-data"

func checkUserData(userData *string) error {
	const limit = 32 << 10
	if userData != nil && len(*userData) > limit {
		return hetzner.Invalid("user_data", "user_data has %d bytes, and Hetzner takes at most %d", len(*userData), limit)
	}
	return nil
}

func hashUserData(salt string, userData *string) string {
	sum := sha256.Sum256([]byte(salt + *cmp.Or(userData, new(""))))
	return fmt.Sprintf("%s.%x", salt, sum[:16])
}

func newUserDataLabel(userData *string) string { return hashUserData(rand.Text()[:16], userData) }

// hasOtherUserData reports whether the server is known to have been made with other user data than is wanted.
func hasOtherUserData(f facts) bool {
	label := f.server.Labels[UserDataLabel]
	salt, _, noted := strings.Cut(label, ".")
	return noted && f.want.UserData != nil && label != hashUserData(salt, f.want.UserData)
}
