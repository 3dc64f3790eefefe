"""The lecture's inequalities, proved for all inputs."""
