//go:build unix

package pgtemp

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// owner is the account that the server runs as: ours, unless we are root,
// which PostgreSQL refuses.
type owner struct{ other *syscall.Credential }

func findOwner() (owner, error) {
	if os.Geteuid() != 0 {
		return owner{}, nil
	}
	account, err := user.Lookup("nobody")
	if err != nil {
		return owner{}, errors.Join(errors.New("PostgreSQL does not run as root"), err)
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	return owner{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, errors.Join(uidErr, gidErr)
}

// tempDir is the usual one, unless the owner cannot enter it.
func (o owner) tempDir() string {
	dir, _ := filepath.Abs(os.TempDir())
	if o.other != nil {
		enter := exec.Command("/bin/sh", "-c", `cd "$0"`, dir)
		enter.SysProcAttr = &syscall.SysProcAttr{Credential: o.other}
		if enter.Run() != nil {
			return "/tmp"
		}
	}
	return dir
}

// give hands over a file, or a folder with all that is in it.
func (o owner) give(root string) error {
	if o.other == nil {
		return nil
	}
	return filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, int(o.other.Uid), int(o.other.Gid)))
	})
}

// adopt runs cmd as the owner, in a group that Ctrl-C does not reach: the
// database must outlive the things that use it.
func (o owner) adopt(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: o.other, Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}

// quit asks for an immediate shutdown, which writes no checkpoint.
func (s *Server) quit() error { return s.postmaster.Signal(syscall.SIGQUIT) }
