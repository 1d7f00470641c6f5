package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

func parseHTMLPath(path string) (string, error) {
	return path, checkReportPath(path, "a web page", "<!doctype html>")
}

func parseSVGPath(path string) (string, error) {
	return path, checkReportPath(path, "an SVG image", "<svg")
}

// checkReportPath fails if path cannot be created, or is a non-empty file that does
// not start with signature. It runs during flag parsing, because a report is written
// only after minutes of work.
func checkReportPath(path, fileType, signature string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return checkCreatable(path)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	prefix, err := io.ReadAll(io.LimitReader(file, int64(len(signature))))
	if len(prefix) > 0 && !bytes.EqualFold(prefix, []byte(signature)) {
		return fmt.Errorf("the file exists and is not %s; remove it, or choose another path", fileType)
	}
	return err
}

// checkCreatable fails if path is empty or its parent directory does not exist.
func checkCreatable(path string) error {
	if path == "" {
		return errors.New("the path is empty")
	}
	_, err := os.Stat(filepath.Dir(path))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("directory %q does not exist", filepath.Dir(path))
	}
	return err
}

// saveReport writes results to path, unless path is empty. If write fails, the file is unchanged.
func saveReport[T any](path string, results []T, write func(io.Writer, []T) error) error {
	if path == "" {
		return nil
	}
	var report bytes.Buffer
	if err := write(&report, results); err != nil {
		return err
	}
	return os.WriteFile(path, report.Bytes(), 0o666)
}
