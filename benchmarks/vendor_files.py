"""Small writers for the formats that only instruments write, for the tests and the readers' benchmark.

Each writes the least that the format's library needs. Pixels are unsigned 16-bit.
"""

import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom

PIXEL_UM, PLANE_UM = 0.5, 2.0


def write_nd2(path, pixels, seconds, recorded=None):
    """`pixels` are (T, position, Z, C, Y, X). Only `recorded` frames are there, as after a stopped run."""
    frames, places, depth, channels, height, width = pixels.shape
    planes = pixels[:recorded].reshape(-1, channels, height, width)
    stack = {"eType": 4, "uLoopPars": {"uiCount": depth, "dZStep": PLANE_UM}}
    points = {f"i{n}": {"dPosName": f"well {n}"} for n in range(places)}
    visits = {"eType": 2, "uLoopPars": {"Points": points}, "ppNextLevelEx": {"i0": stack}}
    timing = {"uiCount": frames, "dStart": 0.0, "dPeriod": 0.0, "dDuration": 0.0}
    sizes = {"uiWidth": width, "uiHeight": height, "uiWidthBytes": 2 * channels * width, "uiComp": channels}
    sizes |= {"uiBpcInMemory": 16, "uiBpcSignificant": 16, "uiSequenceCount": len(planes)}
    stains = {f"a{n}": {"uiCompCount": 1, "pFluorescentProbe": {"m_sName": "dye"}} for n in range(channels)}
    picture = {"bCalibrated": 1, "dCalibration": PIXEL_UM}
    picture["sPicturePlanes"] = {"uiCount": channels, "sPlaneNew": stains}
    chunks = {
        "ImageAttributesLV!": _variant("SLxImageAttributes", sizes),
        "ImageMetadataLV!": _variant(
            "SLxExperiment", {"eType": 1, "uLoopPars": timing, "ppNextLevelEx": {"i0": visits}}
        ),
        "ImageMetadataSeqLV|0!": _variant("SLxPictureMetadata", picture),
        "CustomData|AcqTimesCache!": np.repeat(np.multiply(seconds, 1000.0), places * depth).tobytes(),
        **{
            f"ImageDataSeq|{n}!": bytes(8) + np.moveaxis(plane, 0, -1).tobytes()
            for n, plane in enumerate(planes)
        },
    }
    with open(path, "wb") as file:

        def write(name, data):
            start = file.tell()
            file.write(struct.pack("<IIQ", 0x0ABECEDA, len(name), len(data)) + name + data)
            return start

        write(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0"))
        index = b"".join(
            name.encode() + struct.pack("<QQ", write(name.encode().ljust(4072, b"\0"), data), len(data))
            for name, data in chunks.items()
        )
        end = b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", file.tell())
        write(b"ND2 FILEMAP SIGNATURE NAME 0001!", index + end)


def _variant(name, value):
    kind = {int: 2, float: 6, str: 8, dict: 11}[type(value)]
    head = bytes([kind, len(name) + 1]) + f"{name}\0".encode("utf-16-le")
    if isinstance(value, dict):
        body = b"".join(_variant(*item) for item in value.items())
        return (
            head + struct.pack("<IQ", len(value), len(head) + 12 + len(body)) + body + bytes(8 * len(value))
        )
    if isinstance(value, str):
        return head + f"{value}\0".encode("utf-16-le")
    return head + struct.pack("<i" if kind == 2 else "<d", value)


def write_czi(path, pixels, seconds, tiles=1, zstd=False):
    """`pixels` are (T, scene, Z, C, Y, X). Each plane is stored as `tiles` strips side by side."""
    scenes = "".join(f'<Scene Index="{n}" Name="well {n}"/>' for n in range(pixels.shape[1]))
    steps = {"X": PIXEL_UM, "Y": PIXEL_UM, "Z": PLANE_UM}
    scaling = "".join(f'<Distance Id="{a}"><Value>{um}e-6</Value></Distance>' for a, um in steps.items())
    xml = f"<Document><S><Scenes>{scenes}</Scenes></S><Scaling><Items>{scaling}</Items></Scaling></Document>"
    with open(path, "wb") as file:

        def write(name, data):
            start = file.tell()
            file.write(struct.pack("<16sqq", name, len(data), len(data)) + data)
            return start

        write(b"ZISRAWFILE", bytes(512))
        entries = []
        for t, s, z, c, m in np.ndindex(*pixels.shape[:4], tiles):
            tile = np.split(pixels[t, s, z, c], tiles, axis=1)[m]
            height, width = tile.shape
            along = [(b"X", 1000 * s + m * width, width), (b"Y", -7, height)]
            along += [
                (axis, at, 1)
                for axis, at in zip((b"Z", b"C", b"T", b"S", b"M"), (z, c, t, s, m), strict=True)
            ]
            entry = struct.pack("<2siqii6xi", b"DV", 1, file.tell(), 0, 6 * zstd, len(along))
            entry += b"".join(struct.pack("<4siifi", axis, at, n, 0, n) for axis, at, n in along)
            data = tile.tobytes()
            if zstd:
                data = b"\3\1\1" + imagecodecs.zstd_encode(data[::2] + data[1::2])
            write(b"ZISRAWSUBBLOCK", struct.pack("<iiq", 0, 0, len(data)) + entry.ljust(240, b"\0") + data)
            entries.append(entry)
        stamps = struct.pack(f"<ii{len(seconds)}d", 8 + 8 * len(seconds), len(seconds), *seconds)
        entry = struct.pack("<2s10xqi16x8s80s", b"A1", file.tell(), 0, b"CZTIMS", b"TimeStamps")
        write(b"ZISRAWATTACH", struct.pack("<i12x", len(stamps)) + entry + bytes(112) + stamps)
        attachments = write(b"ZISRAWATTDIR", struct.pack("<i252x", 1) + entry)
        about = write(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml.encode())
        directory = write(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
        file.seek(32)
        file.write(struct.pack("<ii44xqqiq", 1, 0, directory, about, 0, attachments))


def write_lif(path, pixels, seconds):
    """`pixels` are (T, tile, Z, C, Y, X), and make one image."""
    stride = dict(zip("TMZCYX", np.ascontiguousarray(pixels).strides, strict=True))
    size = dict(zip("TMZCYX", pixels.shape, strict=True))
    steps = {
        "X": (1, PIXEL_UM / 1e6),
        "Y": (2, PIXEL_UM / 1e6),
        "Z": (3, -PLANE_UM / 1e6),
        "T": (4, 1),
        "M": (10, 1),
    }
    described = "".join(
        f'<DimensionDescription DimID="{number}" NumberOfElements="{size[axis]}" Origin="0" Unit="" '
        f'Length="{step * (size[axis] - 1)}" BytesInc="{stride[axis]}" BitInc="0"/>'
        for axis, (number, step) in steps.items()
    )
    channels = "".join(
        '<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" NameOfMeasuredQuantity="" Min="0" '
        f'Max="1" Unit="" LUTName="" IsLUTInverted="0" BytesInc="{n * stride["C"]}" BitInc="0"/>'
        for n in range(size["C"])
    )
    each = np.repeat(seconds, np.prod(pixels.shape[1:4]))
    stamps = " ".join(f"{132 * 10**15 + round(1e7 * time):x}" for time in each.tolist())
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="project"><Children><Element Name="well"><Data>'
        f"<Image><ImageDescription><Channels>{channels}</Channels><Dimensions>{described}</Dimensions>"
        f"</ImageDescription><TimeStampList>{stamps}</TimeStampList></Image></Data>"
        f'<Memory Size="{pixels.nbytes}" MemoryBlockID="M"/></Element></Children></Element>'
        "</LMSDataContainerHeader>"
    )
    head = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le")
    block = struct.pack("<IIBQBI", 0x70, 16, 0x2A, pixels.nbytes, 0x2A, 1) + "M".encode("utf-16-le")
    Path(path).write_bytes(head + block + pixels.tobytes())


def write_dicom(path, pixels, lossless=False, **attributes):
    """`pixels` are one plane or a cine loop. `lossless` packs them as lossless JPEG."""
    file = pydicom.Dataset()
    file.SOPClassUID, file.SeriesInstanceUID = pydicom.uid.MRImageStorage, "1.2.3"
    file.set_pixel_data(pixels, "MONOCHROME2", 16)
    if lossless:
        planes = pixels.reshape(-1, *pixels.shape[-2:])
        packed = [
            imagecodecs.jpeg8_encode(p.view(np.uint16), lossless=True, bitspersample=16) for p in planes
        ]
        file.PixelData = pydicom.encaps.encapsulate(packed)
        file["PixelData"].VR, file.file_meta.TransferSyntaxUID = "OB", pydicom.uid.JPEGLosslessSV1
    file.update(attributes)
    file.save_as(path, enforce_file_format=True)
