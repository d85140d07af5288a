"""Whether the map may be drilled by, and if not, why."""

from enum import Enum


class Status(Enum):
    """Each value is the reason, in words for the operator."""

    MAPPING = 'The rig is moving, and the map is following the roof.'
    PARKED = 'The rig is parked, and the map holds.'
    UNFUSED = 'There are no poses, so sites are from the latest view alone, and less sure.'
    MUST_MOVE = 'Event cameras see only while they move. Move the rig, and sway it a little.'
    UNCONFIRMED = 'The map has not been checked against the roof. Move the rig a little.'
    NO_RESULTS = 'No results are arriving. Check the cameras and the other nodes.'
    CAMERA_DEAD = 'A camera is sending nothing. Check its cable and its driver.'
    NO_CALIBRATION = 'There is no stereo calibration. Calibrate the rig, and give its rig file.'
    CALIBRATION_LOST = 'The calibration no longer holds, so the map was dropped. Check the mounts.'
    POSE_LOST = 'The pose of the rig was lost. Check the odometry and TF.'
    POSE_WRONG = 'The poses jumped, or the pictures do not fit them. The map has started again.'
    ZONE_UNPLACED = 'A keep-out zone cannot be placed. Check its marker, and its frame in TF.'
    MOVED_UNSEEN = (
        'The rig moved and saw no roof. Clean the lenses, and check the lamp and the aim.'
    )

    @property
    def gives_sites(self) -> bool:
        return self in (Status.MAPPING, Status.PARKED, Status.UNFUSED)
