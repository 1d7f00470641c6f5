package mongotest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/agentstore/agentstore/backends/mongo/internal/mongod"
)

const containerPort = "27017"

var errNoDocker = errors.New("no Docker engine")

func startContainer(ctx context.Context, image string) (*Server, error) {
	host, err := getDockerHost(ctx)
	if err != nil {
		return nil, errors.Join(errNoDocker, err)
	}
	mongoContainer, err := testcontainers.Run(ctx, image,
		testcontainers.WithCmd(append(mongod.GetReplicaSetFlags(), "--bind_ip_all")...),
		testcontainers.WithExposedPorts(containerPort),
		testcontainers.WithHostConfigModifier(func(config *container.HostConfig) {
			if host == "localhost" || host == "127.0.0.1" { // Bind to loopback, because the server has no authentication.
				config.PortBindings = network.PortMap{
					network.MustParsePort(containerPort): {{HostIP: netip.MustParseAddr("127.0.0.1")}},
				}
			}
		}),
		testcontainers.WithWaitStrategy(wait.ForLog("Waiting for connections")),
	)
	stop := func() error { return testcontainers.TerminateContainer(mongoContainer, testcontainers.StopTimeout(0)) }
	if err != nil {
		return nil, errors.Join(fmt.Errorf("run %s in Docker: %w", image, err), stop())
	}
	addr, err := mongoContainer.PortEndpoint(ctx, containerPort, "")
	if err != nil {
		return nil, errors.Join(err, stop())
	}
	return initializeServer(ctx, "Docker ("+image+")", addr, "127.0.0.1:"+containerPort, stop)
}

// getDockerHost checks the Docker engine's health, and returns the host of its published ports.
func getDockerHost(ctx context.Context) (string, error) {
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return "", err
	}
	if err := provider.Health(ctx); err != nil {
		return "", err
	}
	host, err := provider.DaemonHost(ctx)
	return host, errors.Join(err, provider.Close())
}
